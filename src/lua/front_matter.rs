//! The text fields of YAML front matter. A YAML parser would refuse many real skills, for a colon in a plain value.

/// The front matter and what follows it. The text has LF line ends.
pub fn split(text: &str) -> Option<(&str, &str)> {
    let (first, rest) = text.trim_start_matches('\u{feff}').trim_start().split_once('\n')?;
    let is_rule = |line: &str| line.trim_end() == "---";
    let length = rest.split_inclusive('\n').take_while(|line| !is_rule(line)).map(str::len).sum();
    let (front, rest) = rest.split_at(length);
    Some((front, rest.strip_prefix("---").filter(|_| is_rule(first))?))
}

/// A top-level field as one line, which is empty where there is no such field.
pub fn field(front: &str, key: &str) -> String {
    let mut lines = front.lines();
    let Some(first) = lines.find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix(':')) else {
        return String::new();
    };
    let more = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let whole = one_line(&Vec::from_iter([first].into_iter().chain(more)).join("\n"));
    match without_comment(first).trim().trim_end_matches(|c: char| c.is_ascii_digit() || "+-".contains(c)) {
        ">" | "|" => whole[one_line(first).len()..].trim_start().into(),
        _ => unquoted(&whole).map_or_else(|| without_comment(&whole).into(), |text| one_line(&text)),
    }
}

fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// `step #12` is meant as text, whatever YAML says.
fn without_comment(text: &str) -> &str {
    text.split_once(" # ").map_or(text, |(value, _)| value)
}

fn unquoted(text: &str) -> Option<String> {
    let quote = text.chars().next().filter(|c| ['"', '\''].contains(c))?;
    let (inner, after) = text[1..].rsplit_once(quote)?;
    without_comment(after).is_empty().then(|| match quote {
        '"' => serde_json::from_str(&format!("\"{inner}\"")).unwrap_or_else(|_| inner.into()),
        _ => inner.replace("''", "'"),
    })
}
