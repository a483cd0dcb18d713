//! Mends JSON that JavaScript has cut inside a character.

/// Replaces each escaped half of a surrogate pair that lacks its other half with U+FFFD.
///
/// JavaScript writes one when it cuts a string inside an emoji, and serde_json refuses it.
pub fn without_lone_surrogates(json: &str) -> String {
    let unit = |escape: &str| u16::from_str_radix(escape.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let length = match unit(rest) {
            Some(0xd800..=0xdbff) if matches!(unit(&rest[6..]), Some(0xdc00..=0xdfff)) => 12,
            Some(0xd800..=0xdfff) => {
                mended.push('\u{fffd}');
                rest = &rest[6..];
                continue;
            }
            _ => rest.ceil_char_boundary(2),
        };
        mended.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    mended + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        for (json, text) in [
            (r#""a\ud83d""#, "a\u{fffd}"),
            (r#""\ude00\ud83d\n""#, "\u{fffd}\u{fffd}\n"),
            (r#""\ud83d\ud83d\ude00\u00e9""#, "\u{fffd}😀é"),
            (r#""\\ud83d""#, "\\ud83d"),
        ] {
            let read: String = serde_json::from_str(&without_lone_surrogates(json)).unwrap();
            assert_eq!(read, text);
        }
    }
}
