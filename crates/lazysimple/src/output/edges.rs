//! What goes before, between and after the rows of a file.

use super::buffer::Buffer;
use crate::diagnose;
use crate::flaw::Flaw;
use crate::input::{BOM, MAX_RECORD_BYTES};
use crate::options::Options;

/// What is written after each row.
pub(crate) fn line_end(options: &Options) -> &[u8] {
    let custom = options.terminator.custom().filter(|_| !options.is_hive());
    options.line_delimiter.as_ref().map(std::slice::from_ref).or(custom).unwrap_or(b"\n")
}

/// Why a row, given with its line end, would not be read as one record. A line end of one byte is
/// looked for value by value, and not here.
#[inline]
pub(crate) fn row_flaw(line: &[u8], options: &Options) -> Option<Flaw> {
    if line.len() > MAX_RECORD_BYTES {
        Some(Flaw::HugeRow)
    } else {
        (options.terminator.bytes().is_none() && options.terminator.ends_early(line))
            .then_some(Flaw::HasLineEnd)
    }
}

/// Appends what must come before `first_row` for it to read back, and gives any flaw with its text.
pub(crate) fn file_start<'a>(
    first_row: Option<&'a [u8]>,
    names: &[&str],
    options: &'a Options,
    out: &mut Buffer,
) -> Option<(Flaw, &'a [u8])> {
    let (line_end, is_strict) = (line_end(options), !options.is_hive());
    let has_mark = first_row.is_some_and(|row| row.starts_with(BOM));
    if is_strict && options.header_lines > 0 {
        let is_plain = |c: char| {
            !c.is_control()
                && options.terminator.find(c.encode_utf8(&mut [0; 4]).as_bytes()).is_none()
        };
        let names: Vec<_> =
            names.iter().map(|name| name.replace(|c| !is_plain(c), "_").into_bytes()).collect();
        let mut header = Vec::new();
        options.recoding.write(
            &names.join(&options.delimiters[0]),
            &options.terminator,
            &mut header,
        );
        header.extend(line_end);
        let is_one_line = options.terminator.count(&header) == 1
            && options.terminator.boundary_after(&header, 0) == header.len();
        out.extend(if is_one_line { &header } else { line_end });
        (1..options.header_lines).for_each(|_| out.extend(line_end));
    } else if is_strict && has_mark && options.recoding.charset.is_none() {
        // Reading drops one mark, so the value keeps its own.
        out.extend(BOM);
    }
    let row = first_row?;
    if options.header_lines == 0 && !has_mark && diagnose::other_format(row, options).is_some() {
        return Some((Flaw::ReadsDifferently, row));
    }
    if options.terminator.find(line_end) != Some(0..line_end.len()) {
        Some((Flaw::UnreadLineEnd, line_end))
    } else if is_strict {
        diagnose::is_header(row, names.iter().copied(), options)
            .then_some((Flaw::LooksLikeHeader, row))
    } else if options.header_lines > 0 || options.footer_lines > 0 {
        Some((Flaw::NoHeaderWritten, row))
    } else {
        has_mark.then_some((Flaw::ReadsDifferently, row))
    }
}

/// Appends the footer that reading will skip.
pub(crate) fn file_end(options: &Options, out: &mut Buffer) {
    if !options.is_hive() {
        (0..options.footer_lines).for_each(|_| out.extend(line_end(options)));
    }
}
