//! What the property tests share. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override the count and the seed.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Up to `most` fragments of a syntax, with a stray character now and then.
pub fn soup(fragments: &[&'static str], most: usize) -> impl Strategy<Value = String> + use<> {
    let awkward = vec!["é", "表", "👩‍🚀", "\u{a0}", "\u{2003}", "\u{feff}", "\r", "\t", "\0", "\x1b"];
    let part = prop_oneof![
        20 => prop::sample::select(fragments.to_vec()).prop_map(String::from),
        2 => prop::sample::select(awkward).prop_map(String::from),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(part, 0..=most).prop_map(|parts| parts.concat())
}

/// The sizes of chunks, to be used in turn.
pub fn chunk_sizes() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(prop_oneof![3 => 1..5usize, 1 => 5..200usize], 1..6)
}

pub fn chunks<'a>(mut text: &'a str, sizes: &[usize]) -> Vec<&'a str> {
    let mut chunks = Vec::new();
    for size in sizes.iter().cycle() {
        if text.is_empty() {
            break;
        }
        let (chunk, rest) = text.split_at(text.ceil_char_boundary(*size));
        chunks.push(chunk);
        text = rest;
    }
    chunks
}

/// Any JSON whose keys, and most of whose strings, are among `words`.
pub fn json(words: &[&'static str]) -> impl Strategy<Value = serde_json::Value> + use<> {
    use serde_json::Value;
    let word = prop::sample::select(words.to_vec()).prop_map(String::from);
    let leaf = prop_oneof![
        4 => word.clone().prop_map(Value::from),
        1 => soup(words, 4).prop_map(Value::from),
        1 => prop::sample::select(vec![0, 1, -1, 429, i64::MAX]).prop_map(Value::from),
        1 => prop::sample::select(vec![Value::Null, true.into(), false.into(), 0.5.into()]),
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            2 => prop::collection::vec((word.clone(), inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}
