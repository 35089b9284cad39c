//! A damaged log keeps every good record, as a conversation and as a workflow's run.

use proptest::prelude::*;

use crate::properties::{seeded, soup};
use crate::support::*;

const ID: &str = "20260101-120000-abc123";

/// What a crash or a power cut can leave before a good record: half of one, NUL bytes, or any other bytes.
fn damage() -> impl Strategy<Value = Vec<u8>> {
    let record = r#"{"type":"step","name":"é 表","state":"done","values":[{"a":"\n"}]}"#.as_bytes();
    prop_oneof![
        6 => Just(Vec::new()),
        2 => (1..record.len()).prop_map(move |end| [&record[..end], b"\n"].concat()),
        1 => (0..record.len(), 1..9usize).prop_map(move |(end, count)| [&record[..end], &vec![0; count]].concat()),
        1 => prop::collection::vec(any::<u8>(), 0..20).prop_map(|bytes| [b"?", &bytes[..], b"\n"].concat()),
        1 => Just([&[b'['; 100_000][..], b"\n"].concat()),
    ]
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn every_good_record_is_kept(
        steps in prop::collection::vec((damage(), soup(&["a", "\n", "\"", "}", "\x7f", "\u{202e}"], 6)), 1..20),
        last in damage(),
        end in "\r?\n",
    ) {
        let (w, mut records, mut log) = (World::new(), Vec::new(), Vec::new());
        let header = json!({"type": "header", "version": 1, "id": ID, "project": w.project, "created": "", "title": ""});
        for record in [header, json!({"type": "run", "workflow": "w", "digest": "", "job": {}})] {
            log.extend(format!("{record}{end}").bytes());
            records.push(record);
        }
        for (index, (damage, text)) in steps.iter().enumerate() {
            let message = json!({"type": "message", "role": "user", "content": text});
            let step = json!({"type": "step", "name": index.to_string(), "state": "done", "values": [text]});
            log.extend(damage.iter().copied().chain(format!("{step}{end}{message}{end}").bytes()));
            records.extend([step, message]);
        }
        log.extend(last.trim_ascii_end());
        w.write(w.data.join(format!("conversations/{ID}.jsonl")), log);

        let export = w.space(&["sessions", "export", ID, "--json"]).exits(0);
        prop_assert_eq!(serde_json::from_str::<Vec<Value>>(&export.stdout).unwrap(), records);
        let is_damaged = !last.is_empty() || steps.iter().any(|(damage, _)| !damage.is_empty());
        prop_assert_eq!(export.stderr.contains("damaged"), is_damaged);
        let run: Value = serde_json::from_str(&w.space(&["workflow", "show", ID, "--json"]).ok()).unwrap();
        let values = run["steps"].as_array().unwrap().iter().map(|step| step["values"][0].as_str().unwrap());
        prop_assert!(values.eq(steps.iter().map(|(_, text)| text)));
    }
}
