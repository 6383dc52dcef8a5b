//! `serialization.encoding`: encoding_rs, with Java's names and Java's view of bytes 128 to 159.

use encoding_rs::{DecoderResult, EncoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::INVALID;
use crate::error::{Error, ErrorKind, Result};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Charset {
    pub name: Box<str>,
    encoding: &'static Encoding,
    /// For a charset of one byte to a character: those of the bytes from 128.
    upper_half: Option<Box<[Option<char>]>>,
}

impl Charset {
    /// `None` for UTF-8.
    pub fn named(name: &str) -> Result<Option<Self>> {
        let lower = name.trim().to_ascii_lowercase();
        let label = match &*lower {
            "ms932" => "windows-31j",
            "ms936" | "cp936" => "gbk",
            "ms949" | "cp949" => "euc-kr",
            "ms950" | "cp950" => "big5",
            "8859_1" | "latin-1" => "latin1",
            // This one means big-endian to Java, and little-endian to the web.
            "utf-16" | "unicode" => "",
            other => other,
        };
        let encoding = [label, &label.replace('_', "-")]
            .iter()
            .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        let encoding = encoding.filter(|encoding| {
            encoding.is_ascii_compatible() || [UTF_16LE, UTF_16BE].contains(encoding)
        });
        let encoding = encoding.ok_or_else(|| {
            Error::new(
                ErrorKind::Options,
                format!("serialization.encoding {name:?} is not a supported charset"),
            )
        })?;
        // The web reads ASCII and ISO 8859 as Windows code pages, and fills those pages' gaps.
        let is_ascii = lower.contains("ascii") || lower.contains("x3.4");
        let is_windows = encoding.name().starts_with("windows")
            && (lower.contains("125") || lower.contains("874"));
        let character =
            |byte: u8| match encoding.decode_without_bom_handling(&[byte]).0.chars().next()? {
                _ if is_ascii => None,
                _ if byte < 0xa0 && !is_windows && encoding.name().starts_with("windows") => {
                    Some(char::from(byte))
                }
                '\u{80}'..='\u{9f}' if is_windows => None,
                c => Some(c).filter(|&c| c != '\u{fffd}'),
            };
        let upper_half = encoding.is_single_byte().then(|| (128..=255).map(character).collect());
        Ok((encoding != UTF_8).then(|| Self { name: name.into(), encoding, upper_half }))
    }

    pub fn is_utf16(&self) -> bool {
        !self.encoding.is_ascii_compatible()
    }

    /// Appends `bytes` as UTF-8, with [`INVALID`] for each fault.
    pub fn decode(&self, mut bytes: &[u8], out: &mut Vec<u8>) {
        if let Some(upper_half) = &self.upper_half {
            loop {
                let (ascii, rest) = bytes.split_at(Encoding::ascii_valid_up_to(bytes));
                out.extend_from_slice(ascii);
                let Some((byte, rest)) = rest.split_first() else { return };
                match upper_half[usize::from(byte - 128)] {
                    Some(c) => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
                    None => out.push(INVALID),
                }
                bytes = rest;
            }
        }
        let (mut decoder, mut piece) = (self.encoding.new_decoder_without_bom_handling(), [0; 512]);
        loop {
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut piece, true);
            out.extend_from_slice(&piece[..written]);
            bytes = &bytes[read..];
            match result {
                DecoderResult::InputEmpty => return,
                DecoderResult::Malformed(..) => out.push(INVALID),
                DecoderResult::OutputFull => {}
            }
        }
    }

    /// Appends `text`, with `?` for what the charset lacks.
    pub fn encode(&self, mut text: &str, out: &mut Vec<u8>) {
        if self.is_utf16() {
            let order = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return out.extend(text.encode_utf16().flat_map(order));
        }
        if let Some(upper_half) = &self.upper_half {
            let byte = |c: char| {
                upper_half
                    .iter()
                    .position(|&known| known == Some(c))
                    .map_or(b'?', |index| 128 + index as u8)
            };
            return out.extend(text.chars().map(|c| if c.is_ascii() { c as u8 } else { byte(c) }));
        }
        let (mut encoder, mut piece) = (self.encoding.new_encoder(), [0; 512]);
        loop {
            let (result, read, written) =
                encoder.encode_from_utf8_without_replacement(text, &mut piece, true);
            out.extend_from_slice(&piece[..written]);
            text = &text[read..];
            match result {
                EncoderResult::InputEmpty => return,
                EncoderResult::Unmappable(_) => out.push(b'?'),
                EncoderResult::OutputFull => {}
            }
        }
    }
}
