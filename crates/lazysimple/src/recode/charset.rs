//! `serialization.encoding`: encoding_rs, with Java's names and Java's view of bytes 128 to 159.

use encoding_rs::{DecoderResult, EncoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::INVALID;
use crate::error::{Error, ErrorKind, Result};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Charset {
    pub name: Box<str>,
    encoding: &'static Encoding,
    single_byte: Option<Box<Tables>>,
}

/// For a charset of one byte to a character.
#[derive(Debug, Clone, PartialEq)]
struct Tables {
    /// By byte: up to three of UTF-8, and then how many.
    to_utf8: [[u8; 4]; 256],
    /// By code point.
    to_byte: Vec<u8>,
}

impl Tables {
    fn new(upper_half: impl Fn(u8) -> Option<char>) -> Self {
        let mut tables = Self { to_utf8: [[INVALID, 0, 0, 1]; 256], to_byte: Vec::new() };
        for byte in (0..=u8::MAX).rev() {
            let Some(c) = (if byte.is_ascii() { Some(byte.into()) } else { upper_half(byte) })
            else {
                continue;
            };
            let entry = &mut tables.to_utf8[usize::from(byte)];
            entry[3] = c.encode_utf8(entry).len() as u8;
            tables.to_byte.resize(tables.to_byte.len().max(c as usize + 1), b'?');
            tables.to_byte[c as usize] = byte;
        }
        tables
    }

    fn decode(&self, bytes: &[u8], out: &mut Vec<u8>) {
        let mut text = [0; 256];
        for piece in bytes.chunks(32) {
            if piece.is_ascii() {
                out.extend_from_slice(piece);
                continue;
            }
            let length = piece.iter().fold(0, |length, &byte| {
                let entry = self.to_utf8[usize::from(byte)];
                text[length % 128..][..4].copy_from_slice(&entry);
                length + usize::from(entry[3])
            });
            out.extend_from_slice(&text[..length]);
        }
    }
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
            .with_notes(label.is_empty().then_some("convert UTF-16 files to UTF-8"))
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
        let single_byte = encoding.is_single_byte().then(|| Box::new(Tables::new(character)));
        Ok((encoding != UTF_8).then(|| Self { name: name.into(), encoding, single_byte }))
    }

    pub fn is_single_byte(&self) -> bool {
        self.single_byte.is_some()
    }

    pub fn is_utf16(&self) -> bool {
        !self.encoding.is_ascii_compatible()
    }

    /// Appends `bytes` as UTF-8, with [`INVALID`] for each fault.
    pub fn decode(&self, mut bytes: &[u8], out: &mut Vec<u8>) {
        if let Some(tables) = &self.single_byte {
            return tables.decode(bytes, out);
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
        if let Some(tables) = &self.single_byte {
            return out.extend(
                text.chars().map(|c| tables.to_byte.get(c as usize).map_or(b'?', |&byte| byte)),
            );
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
