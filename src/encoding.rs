//! Bytes to text and back. A BOM names the encoding; without one it is UTF-8, or else what chardetng guesses.

use anyhow::{Result, bail};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

const BOM: &str = "\u{feff}";
/// How much of a file decides whether it is binary, as in git.
const BINARY_PROBE_BYTES: usize = 8000;
/// How much of a file the guess at a legacy encoding reads.
const GUESS_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    pub charset: &'static encoding_rs::Encoding,
    pub bom: bool,
}

impl Default for Encoding {
    fn default() -> Self {
        Self { charset: UTF_8, bom: false }
    }
}

/// `None` for a binary file. A byte that is invalid in the encoding becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> Option<(String, Encoding)> {
    let encoding = detect(bytes, true)?;
    Some((encoding.charset.decode_with_bom_removal(bytes).0.into_owned(), encoding))
}

pub fn is_binary(start: &[u8]) -> bool {
    match start {
        // UTF-32, whose BOM begins like that of UTF-16.
        [0xff, 0xfe, 0, 0, ..] => true,
        _ => {
            encoding_rs::Encoding::for_bom(start).is_none() && start[..start.len().min(BINARY_PROBE_BYTES)].contains(&0)
        }
    }
}

/// The encoding of a file that is, or starts with, `bytes`. `None` for a binary file.
pub fn detect(bytes: &[u8], is_whole: bool) -> Option<Encoding> {
    if is_binary(bytes) {
        return None;
    }
    if let Some((charset, _)) = encoding_rs::Encoding::for_bom(bytes) {
        return Some(Encoding { charset, bom: true });
    }
    match str::from_utf8(bytes) {
        Ok(_) => Some(Encoding::default()),
        // The start of a file may end inside a character.
        Err(error) if !is_whole && error.error_len().is_none() => Some(Encoding::default()),
        Err(_) => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&bytes[..bytes.len().min(GUESS_BYTES)], is_whole && bytes.len() <= GUESS_BYTES);
            Some(Encoding { charset: detector.guess(None, Utf8Detection::Deny), bom: false })
        }
    }
}

impl Encoding {
    /// Fails sooner than lose a character.
    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        let bom = if self.bom { BOM } else { "" };
        // encoding_rs has no encoder for these two.
        if self.charset == UTF_16LE || self.charset == UTF_16BE {
            let to_bytes = if self.charset == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(bom.encode_utf16().chain(text.encode_utf16()).flat_map(to_bytes).collect());
        }
        let (bytes, _, lossy) = self.charset.encode(text);
        if lossy {
            let is_missing = |character: &char| self.charset.encode(character.encode_utf8(&mut [0; 4])).2;
            let (missing, name) = (text.chars().find(is_missing).unwrap_or_default(), self.charset.name());
            bail!("it is encoded in {name}, which has no {missing:?}; use another character, or convert it to UTF-8");
        }
        Ok([bom.as_bytes(), &bytes].concat())
    }

    /// Fails unless `text`, which was decoded from `bytes`, gives them again. Only then does an edit keep the rest.
    pub fn check_round_trip(self, text: &str, bytes: &[u8]) -> Result<()> {
        let is_exact = if self.charset == UTF_8 {
            str::from_utf8(bytes).is_ok()
        } else {
            self.encode(text).is_ok_and(|again| again == bytes)
        };
        if !is_exact {
            let name = self.charset.name();
            bail!("it reads as {name}, but has bytes that writing {name} would change; use a command, or convert it");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(b"\xef\xbb\xbfa\r\n", "a\r\n")]
    #[case(b"\xff\xfea\0\xe9\0", "aé")]
    #[case(b"un caf\xe9", "un café")]
    #[case(b"\x82\xb1\x82\xf1\x82\xc9\x82\xbf\x82\xcd\x90\xa2\x8aE\n", "こんにちは世界\n")]
    #[case(b"\xef\xbb\xbfgr\xc3\xbcn \xff", "grün \u{fffd}")]
    fn text_is_recognised(#[case] bytes: &[u8], #[case] text: &str) {
        assert_eq!(decode(bytes).unwrap().0, text);
    }

    #[rstest]
    #[case(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")]
    #[case(b"\xff\xfe\0\0a\0\0\0")]
    #[case(b"\0a\0b\0\n")]
    fn binary_is_not(#[case] bytes: &[u8]) {
        assert_eq!(decode(bytes), None);
    }

    #[test]
    fn the_start_of_a_file_may_end_inside_a_character() {
        assert_eq!(detect(&"grün 表".as_bytes()[..7], false), Some(Encoding::default()));
    }

    proptest! {
        #![proptest_config(crate::properties::seeded(256))]

        #[test]
        fn only_text_that_gives_its_bytes_again_may_be_edited(start in 0..4usize, body in prop::collection::vec(any::<u8>(), 0..60)) {
            let bytes = [[&b""[..], b"\xef\xbb\xbf", b"\xff\xfe", "äöü".as_bytes()][start], &body].concat();
            if let Some((text, encoding)) = decode(&bytes) {
                let is_exact = encoding.encode(&text).is_ok_and(|again| again == bytes);
                prop_assert_eq!(encoding.check_round_trip(&text, &bytes).is_ok(), is_exact);
            }
        }
    }
}
