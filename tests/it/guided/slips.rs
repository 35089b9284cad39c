//! Well-known mistakes are mended without the model, and code that only resembles them is not.

use rstest::rstest;

use super::{guided, project};

/// Reports a fault in a function with this body. Gives the file afterwards, and whether the model was asked.
fn report(extension: &str, body: &str, symptom: &str) -> (String, bool) {
    let text = match extension {
        "py" => format!("def work(n):\n    {body}\n"),
        _ => format!("async function work(n) {{\n  {body}\n}}\n"),
    };
    let path = format!("a.{extension}");
    let world = project(&[(&path, &text)]);
    guided(&world, &format!("work() is wrong{symptom}. Fix it"), &["No idea."], &["--allow-edit"]);
    (world.read(&path).unwrap(), !world.model.requests().is_empty())
}

#[rstest]
#[case("py", "return [[0] * n] * n", "[[0] * n for _ in range(n)]")]
#[case("py", "return n.rstrip(\".mp3\")", "n.removesuffix(\".mp3\")")]
#[case("py", "return (n.end - n.start).seconds", "int((n.end - n.start).total_seconds())")]
#[case("py", "n.strip()\n    return n", "n = n.strip()")]
#[case("py", "for x in n:\n        n.remove(x)\n    return n", "for x in list(n):")]
#[case("py", "for x in n:\n        print(x)\n        return x", "print(x)\n    return x")]
#[case("py", "return \"Hello {n}\"", "f\"Hello {n}\"")]
#[case("js", "return `${n.getDate()}/${n.getMonth()}`;", "n.getMonth() + 1}")]
#[case("js", "const i = all.indexOf(n);\n  all.splice(i, 1);", "if (i !== -1) all.splice(i, 1);")]
#[case("js", "return { ...n, ...DEFAULTS };", "{ ...DEFAULTS, ...n }")]
#[case("js", "return n.filter((x) => {\n    x > 0;\n  });", "return x > 0;")]
#[case("js", "return n.find((x) => x.id = 1);", "x.id === 1")]
#[case("js", "try {\n    send(n);\n  } catch {}", "await send(n);")]
fn a_pitfall_is_mended_whatever_the_report_says(#[case] extension: &str, #[case] body: &str, #[case] mended: &str) {
    let (text, asked) = report(extension, body, "");
    assert!(text.contains(mended) && !asked, "{text}");
}

#[rstest]
#[case("py", "return n.rstrip(\"\\r\\n\")")]
#[case("py", "for x in n:\n        if x:\n            n.remove(x)\n            return x")]
#[case("py", "return \"Hello {n}\".format(n=n)")]
#[case("py", "plt.title(n)\n    return n")]
#[case("py", "for x in n:\n        if not x:\n            continue\n        return x")]
#[case("py", "return n / 3 * 100")]
#[case("js", "return NAMES[n.getMonth()];")]
#[case("js", "const i = all.indexOf(n);\n  if (i < 0) return;\n  all.splice(i, 1);")]
#[case("js", "for (const key in n) use(n[key]);")]
#[case("js", "n.filter((x) => x.ok).forEach((x) => x.done = true);")]
fn sound_code_is_left_to_the_model(#[case] extension: &str, #[case] body: &str) {
    let (text, asked) = report(extension, body, "");
    assert!(text.contains(body) && asked, "{text}");
}

#[rstest]
#[case("py", "return len(n) > 8", ": 9 got in, and the limit is 8", "len(n) >= 8")]
#[case("js", "return n.replace('a', 'b');", ": only the first is replaced", "n.replaceAll(")]
#[case("js", "return n.sort((a, b) => a.x - b.x);", ": the order is backwards", "b.x - a.x")]
fn a_slip_is_mended_only_where_its_symptom_is_reported(
    #[case] extension: &str,
    #[case] body: &str,
    #[case] symptom: &str,
    #[case] mended: &str,
) {
    assert!(report(extension, body, symptom).0.contains(mended));
    assert!(report(extension, body, " in that case").0.contains(body));
}

#[rstest]
#[case(": the stock went negative", true)]
#[case(" for a negative fee", false)]
fn a_result_is_held_at_zero_only_where_it_is_said_to_fall_below(#[case] symptom: &str, #[case] is_held: bool) {
    assert_eq!(report("py", "return n.held - n.fee", symptom).0.contains("max(0, n.held - n.fee)"), is_held);
}

#[test]
fn quoting_spares_flags_and_here_documents() {
    let script = "cp $FLAGS $1 ${1%.txt}.bak\ncat <<END\nsaved $1\nEND\n";
    let world = project(&[("a.sh", script)]);
    guided(&world, "a.sh breaks on names with spaces", &[], &["--yes"]).ok();
    assert_eq!(world.read("a.sh").unwrap(), script.replace("$1 ${1%.txt}", r#""$1" "${1%.txt}""#));
}

#[test]
fn a_member_that_none_lacks_is_not_taken_for_a_typo() {
    let body = "for item in n.items():\n        print(item)";
    assert!(report("py", body, ": 'NoneType' object has no attribute 'items'").0.contains(body));
}
