//! Patterns of fixed widths, whose text is the standard one with its bytes in another order.

use super::compile::{Element, Field};

/// The bytes that are compared and moved at once.
const WIDTH: usize = 32;

/// How to turn text of one pattern into `yyyy-MM-dd HH:mm:ss.SSSSSSSSS`.
#[derive(Clone)]
pub(crate) struct FixedLayout {
    pub length: usize,
    /// The bytes that the text must have, in the places of `is_literal`'s bits.
    pub literals: [u8; WIDTH],
    pub is_literal: u64,
    /// For each byte of the standard text, where it is in the pattern's, or else `u8::MAX`.
    pub sources: [u8; WIDTH],
    /// The standard text's own bytes, and 0 where it has a source.
    pub standard: [u8; WIDTH],
}

impl FixedLayout {
    /// The length of the standard text.
    pub const STANDARD_LENGTH: u32 = 29;

    /// `None` if a field has no fixed width, is repeated, or has over `most_fraction` digits.
    pub(super) fn of(elements: &[Element], most_fraction: usize) -> Option<Self> {
        let mut layout = Self {
            length: 0,
            literals: [0; WIDTH],
            is_literal: 0,
            sources: [u8::MAX; WIDTH],
            standard: *b"1970-01-01 00:00:00.000000000   ",
        };
        for element in elements {
            let (place, width) = match *element {
                Element::Literal(c) if c.is_ascii() => {
                    *layout.literals.get_mut(layout.length)? = c as u8;
                    layout.is_literal |= 1 << layout.length;
                    layout.length += 1;
                    continue;
                }
                Element::FullYear => (0, 4),
                Element::Number { field, least: 2, most: 2, .. } => match field {
                    Field::Month => (5, 2),
                    Field::Day => (8, 2),
                    Field::Hour => (11, 2),
                    Field::Minute => (14, 2),
                    Field::Second => (17, 2),
                    _ => return None,
                },
                Element::Fraction(width) if width <= most_fraction => (20, width),
                _ => return None,
            };
            for place in place..place + width {
                (layout.sources[place] == u8::MAX && layout.length < WIDTH).then_some(())?;
                (layout.sources[place], layout.standard[place]) = (layout.length as u8, 0);
                layout.length += 1;
            }
        }
        Some(layout)
    }
}
