//! Looks at a source before it is read: for its format, or to make a pipe readable twice.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use lazysimple::Options;
use lazysimple::driver::Splitter;
use lazysimple_store::{Entry, Location};

use super::Format;
use crate::error::{Error, Result};

/// The format that the name or the first bytes of a file show.
pub(crate) fn format_of(location: &Location, file: &Entry) -> Result<Format> {
    if let Some(format) =
        Format::from_file_name(&location.to_string()).filter(|&format| format != Format::Text)
    {
        return Ok(format);
    }
    let mut start = Vec::new();
    let opened = location.clone().opener(file.size, &file.version)();
    opened
        .and_then(|opened| opened.into_reader().take(8).read_to_end(&mut start))
        .map_err(|error| Error::io(location, error))?;
    Ok(match start[..] {
        [b'P', b'A', b'R', b'1', 0x15, ..] => Format::Parquet,
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0] => Format::Arrow,
        _ => Format::Text,
    })
}

/// Copies a pipe to a temporary file, which can be read twice and from its end. `text` has the
/// options of plain text, which is then refused as soon as it is past a limit or is no text.
pub(crate) fn spool(pipe: &Location, entry: &Entry, text: Option<&Options>) -> Result<Location> {
    let (name, failed) = (pipe.to_string(), |error| Error::io("a temporary file", error));
    let mut file = tempfile::tempfile().map_err(failed)?;
    match text.filter(|_| !pipe.is_named()) {
        Some(options) => {
            let opened = pipe.clone().opener(entry.size, &entry.version)()
                .map_err(|error| Error::io(pipe, error))?;
            let mut chunks = Splitter::new(Tee(opened.into_reader(), &file), options);
            chunks.try_for_each(|chunk| chunk.map(drop)).map_err(|error| error.with_file(&name))?;
        }
        None => pipe.copy_to(entry, &mut file)?,
    }
    file.rewind().map_err(failed)?;
    Ok(Location::from_file(file, &name))
}

/// Writes what it reads.
struct Tee<'a, R>(R, &'a File);

impl<R: Read> Read for Tee<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.write_all(&buffer[..count]).map(|()| count)
    }
}
