//! Puts a column's finished pages together, with their statistics and their index.

use std::collections::VecDeque;
use std::io::{self, Read};

use bytes::{Buf, Bytes};
use parquet::basic::{BoundaryOrder, Compression, Encoding, PageType, Type};
use parquet::column::page::Page;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, ColumnIndexBuilder, OffsetIndexBuilder, PageEncodingStats,
};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::ColumnDescPtr;

use super::Forms;
use super::bounds::{self, Extremes};
use super::page::{self, Body};
use crate::error::Result;

/// What a data page holds.
pub(super) struct PageFacts {
    pub rows: usize,
    pub slots: usize,
    pub values: usize,
    pub nans: u64,
    /// The length of its strings together.
    pub string_bytes: usize,
    pub extremes: Extremes,
    pub is_indexed: bool,
}

/// The pages of a column chunk so far.
pub(super) struct ChunkBuilder {
    column: ColumnDescPtr,
    forms: Forms,
    pieces: VecDeque<Bytes>,
    /// Each page with its size in the file.
    pages: Vec<(PageFacts, usize)>,
    uncompressed_size: usize,
}

/// A column chunk that is ready for a file.
pub(super) struct Chunk {
    pub pages: Pieces,
    pub description: ColumnCloseResult,
    pub nulls: u64,
    pub extremes: Extremes,
}

impl ChunkBuilder {
    pub fn new(column: ColumnDescPtr, forms: Forms) -> Self {
        Self { column, forms, pieces: VecDeque::new(), pages: Vec::new(), uncompressed_size: 0 }
    }

    pub fn has_indexed_page(&self) -> bool {
        self.pages.iter().any(|(facts, _)| facts.is_indexed)
    }

    pub fn last_page_is_indexed(&self) -> Option<bool> {
        self.pages.last().map(|(facts, _)| facts.is_indexed)
    }

    /// Old readers know dictionary pages only by their first name.
    fn encodings_of_dictionary(&self) -> DictionaryEncodings {
        match self.forms {
            Forms::Current => {
                DictionaryEncodings { entries: Encoding::PLAIN, indices: Encoding::RLE_DICTIONARY }
            }
            Forms::Legacy => DictionaryEncodings {
                entries: Encoding::PLAIN_DICTIONARY,
                indices: Encoding::PLAIN_DICTIONARY,
            },
        }
    }

    pub fn add_page(&mut self, facts: PageFacts, body: Body) -> Result<()> {
        let page = Page::DataPage {
            buf: body.bytes.clone(),
            num_values: facts.slots as u32,
            encoding: if facts.is_indexed {
                self.encodings_of_dictionary().indices
            } else {
                Encoding::PLAIN
            },
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let header = page::header(page, body.length_before)?;
        self.uncompressed_size += header.len() + body.length_before;
        self.pages.push((facts, header.len() + body.bytes.len()));
        self.pieces.extend([header, body.bytes]);
        Ok(())
    }

    /// Puts the dictionary before the other pages, and gives its size in the file.
    pub fn add_dictionary(&mut self, entries: usize, body: Body) -> Result<usize> {
        let page = Page::DictionaryPage {
            buf: body.bytes.clone(),
            num_values: entries as u32,
            encoding: self.encodings_of_dictionary().entries,
            is_sorted: false,
        };
        let header = page::header(page, body.length_before)?;
        self.uncompressed_size += header.len() + body.length_before;
        let size = header.len() + body.bytes.len();
        self.pieces.push_front(body.bytes);
        self.pieces.push_front(header);
        Ok(size)
    }

    /// `dictionary_size` is 0 if there is none.
    pub fn finish(self, dictionary_size: usize, codec: Compression) -> Result<Chunk> {
        let is_bytes = self.column.physical_type() == Type::BYTE_ARRAY;
        let mut offsets = OffsetIndexBuilder::new();
        let mut size = dictionary_size;
        let mut extremes = Extremes::Empty;
        for (facts, page_size) in &self.pages {
            offsets.append_offset_and_size(size as i64, *page_size as i32);
            offsets.append_row_count(facts.rows as i64);
            offsets.append_unencoded_byte_array_data_bytes(
                is_bytes.then_some(facts.string_bytes as i64),
            );
            size += page_size;
            extremes.merge(facts.extremes.clone());
        }
        let sum = |of: fn(&PageFacts) -> usize| {
            self.pages.iter().map(|(facts, _)| of(facts)).sum::<usize>()
        };
        let nulls = sum(|page| page.slots - page.values) as u64;

        let pages_by_encoding = self.pages_by_encoding();
        let encodings = pages_by_encoding.iter().map(|pages| pages.encoding).chain([Encoding::RLE]);
        let mut metadata = ColumnChunkMetaData::builder(self.column.clone())
            .set_compression(codec)
            .set_encodings(encodings.collect())
            .set_page_encoding_stats(pages_by_encoding)
            .set_total_compressed_size(size as i64)
            .set_total_uncompressed_size(self.uncompressed_size as i64)
            .set_num_values(sum(|page| page.slots) as i64)
            .set_data_page_offset(dictionary_size as i64)
            .set_dictionary_page_offset((dictionary_size > 0).then_some(0))
            .set_unencoded_byte_array_data_bytes(
                is_bytes.then(|| sum(|page| page.string_bytes) as i64),
            );
        // Old readers take a count of NULLs with no bounds that they know for bounds of zero.
        let suits_old_readers =
            bounds::has_old_order(&self.column) && !matches!(extremes, Extremes::Unknown);
        if self.forms == Forms::Current || suits_old_readers {
            let nans = self.is_float().then(|| sum(|page| page.nans as usize) as u64);
            metadata =
                metadata.set_statistics(bounds::statistics(&self.column, &extremes, nulls, nans));
        }

        let description = ColumnCloseResult {
            bytes_written: size as u64,
            rows_written: sum(|page| page.rows) as u64,
            metadata: metadata.build()?,
            bloom_filter: None,
            column_index: self.column_index()?,
            offset_index: Some(offsets.build()),
        };
        Ok(Chunk { pages: Pieces(self.pieces), description, nulls, extremes })
    }

    fn is_float(&self) -> bool {
        matches!(self.column.physical_type(), Type::FLOAT | Type::DOUBLE)
    }

    fn pages_by_encoding(&self) -> Vec<PageEncodingStats> {
        let indexed = self.pages.iter().filter(|(facts, _)| facts.is_indexed).count();
        let DictionaryEncodings { entries, indices } = self.encodings_of_dictionary();
        let all = [
            (PageType::DICTIONARY_PAGE, entries, indexed.min(1)),
            (PageType::DATA_PAGE, indices, indexed),
            (PageType::DATA_PAGE, Encoding::PLAIN, self.pages.len() - indexed),
        ];
        let stats = |(page_type, encoding, count)| PageEncodingStats {
            page_type,
            encoding,
            count: count as i32,
        };
        all.into_iter().map(stats).filter(|pages| pages.count > 0).collect()
    }

    /// `None` if the bounds of some page are not known.
    fn column_index(&self) -> Result<Option<ColumnIndexMetaData>> {
        let mut index = ColumnIndexBuilder::new(self.column.physical_type());
        let mut all_least = Vec::new();
        let mut all_greatest = Vec::new();
        for (facts, _) in &self.pages {
            let nulls = (facts.slots - facts.values) as i64;
            // A page with a NaN has unknown extremes.
            let nans = self.is_float().then_some(0);
            match &facts.extremes {
                Extremes::Unknown => return Ok(None),
                Extremes::Empty => index.append(true, Vec::new(), Vec::new(), nulls, nans),
                Extremes::Known { least, greatest } => {
                    index.append(false, least.bytes.clone(), greatest.bytes.clone(), nulls, nans);
                    all_least.push(least);
                    all_greatest.push(greatest);
                }
            }
        }
        index.set_boundary_order(if all_least.is_sorted() && all_greatest.is_sorted() {
            BoundaryOrder::ASCENDING
        } else if all_least.iter().rev().is_sorted() && all_greatest.iter().rev().is_sorted() {
            BoundaryOrder::DESCENDING
        } else {
            BoundaryOrder::UNORDERED
        });
        Ok(Some(index.build()?))
    }
}

struct DictionaryEncodings {
    entries: Encoding,
    indices: Encoding,
}

/// A chunk's headers and bodies, which the `parquet` crate reads once, from the start.
#[derive(Clone)]
pub(super) struct Pieces(VecDeque<Bytes>);

impl Length for Pieces {
    fn len(&self) -> u64 {
        self.0.iter().map(|piece| piece.len() as u64).sum()
    }
}

impl ChunkReader for Pieces {
    type T = Self;

    fn get_read(&self, start: u64) -> Result<Self, ParquetError> {
        let mut reader = self.clone();
        io::copy(&mut reader.by_ref().take(start), &mut io::sink())?;
        Ok(reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let mut bytes = vec![0; length];
        self.get_read(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

impl Read for Pieces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.0.pop_front_if(|piece| piece.is_empty()).is_some() {}
        self.0.front_mut().map_or(Ok(0), |piece| piece.reader().read(buffer))
    }
}
