//! One of a table's files, and its text as chunks.

use std::io::Read;
use std::ops::Range;

use lazysimple::driver::{Input, Run};
use lazysimple::{Codec, Options};
use lazysimple_store::{Entry, Location, Opened, Opener};
use serde::{Deserialize, Serialize};

use super::Format;

type Reader = Box<dyn Read + Send>;

/// About how much text a byte of a compressed or columnar file stands for.
const EXPANSION: u64 = 4;

/// A file of a partition, or a range of one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TableFile {
    /// From the partition's location. Empty if that is the file.
    pub path: String,
    /// Of the whole file. `None` for a pipe.
    pub size: Option<u64>,
    /// Changes when the content does.
    pub version: String,
    /// How it is compressed.
    pub codec: Codec,
    /// The records, or Parquet's row groups, that start in this range.
    pub range: Option<Range<u64>>,
}

impl TableFile {
    /// The whole of a file that was listed from `directory`.
    pub(crate) fn whole(directory: &Location, Entry { path, size, version, .. }: Entry) -> Self {
        let codec = match &*path {
            "" => Codec::from_file_name(&directory.to_string()),
            path => Codec::from_file_name(path),
        };
        Self { path, size, version, codec, range: None }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.size == Some(0)
    }

    /// How many of its bytes are read, if that is known.
    pub(crate) fn stored_bytes(&self) -> Option<u64> {
        self.range.as_ref().map_or(self.size, |range| Some(range.end - range.start))
    }

    /// About how many bytes of text it stands for.
    pub(crate) fn weight(&self, format: Format) -> u64 {
        let is_compressed = self.codec != Codec::None || format == Format::Parquet;
        let factor = if is_compressed { EXPANSION } else { 1 };
        self.stored_bytes().map_or(u64::MAX / 2, |size| size * factor)
    }

    pub(crate) fn opener(&self, directory: &Location) -> Opener {
        directory.join(&self.path).opener(self.size, &self.version)
    }

    /// Opens its text, which is not yet decompressed.
    pub(crate) fn open_text(&self, directory: &Location) -> lazysimple::Result<Input<Reader>> {
        self.input(&directory.join(&self.path).to_string(), self.opener(directory))
    }

    fn input(&self, name: &str, opener: Opener) -> lazysimple::Result<Input<Reader>> {
        let failed = |error| lazysimple::Error::from(error).with_file(name);
        let input = match opener().map_err(failed)? {
            Opened::File(file) => Input::file(file),
            Opened::Stream(reader) => Input::new(reader),
            Opened::Object(object) => Input::positional(object),
        };
        let Some(range) = &self.range else { return Ok(input.with_name(name)) };
        // Ranges of a file that has changed would no longer meet.
        if input.size() != self.size {
            return Err(failed(std::io::Error::other("the file changed after it was listed")));
        }
        Ok(input.with_name(name).with_byte_range(range.clone()))
    }

    /// All of its chunks, for one thread. That thread opens the file when it asks for the first.
    pub(crate) fn chunks(self, directory: &Location, options: &Options) -> Run {
        self.chunks_of(directory, options, |input| input)
    }

    /// As [`Self::chunks`], and each chunk knows its lines.
    pub(crate) fn numbered_chunks(self, directory: &Location, options: &Options) -> Run {
        self.chunks_of(directory, options, Input::in_order)
    }

    fn chunks_of(
        self,
        directory: &Location,
        options: &Options,
        adjust: fn(Input<Reader>) -> Input<Reader>,
    ) -> Run {
        let name = directory.join(&self.path).to_string();
        let opener = self.opener(directory);
        let options = options.clone();
        let open = move || match self.input(&name, opener) {
            Ok(input) => adjust(input.with_codec(self.codec, Some(1))).into_run(&options),
            Err(error) => Run::failed(error),
        };
        Run::new(std::iter::once_with(open).flatten())
    }
}
