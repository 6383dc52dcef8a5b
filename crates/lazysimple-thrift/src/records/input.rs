//! The bytes of records, which the protocol and the decoder both take from.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Read};

use thrift::protocol::{TBinaryInputProtocol, TCompactInputProtocol, TInputProtocol};

use super::{Fault, Faulty};

/// The longest record: the default of Apache Thrift's libraries.
const MAX_RECORD_BYTES: u64 = 100 << 20;

pub(super) const CUT_SHORT: &str = "the data ends inside the record";

/// A protocol that can say how long a string is without reading it.
pub(super) trait Wire: TInputProtocol {
    fn read_length(&mut self) -> thrift::Result<u32>;
}

impl<T: Read> Wire for TBinaryInputProtocol<T> {
    #[inline]
    fn read_length(&mut self) -> thrift::Result<u32> {
        self.read_i32().map(|length| length as u32)
    }
}

impl<T: Read> Wire for TCompactInputProtocol<T> {
    /// A length is a varint with no zigzag, so this undoes the one that `read_i32` applies.
    #[inline]
    fn read_length(&mut self) -> thrift::Result<u32> {
        self.read_i32().map(|number| (number << 1 ^ number >> 31) as u32)
    }
}

/// Counts what is read, and fails past the end that a record may have.
struct Bounded<'a> {
    source: Box<dyn Read + Send + 'a>,
    count: u64,
    end: u64,
}

impl Read for Bounded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.count > self.end {
            return Err(io::Error::other(format!(
                "the record is longer than {} MiB",
                MAX_RECORD_BYTES >> 20
            )));
        }
        self.source.read(buffer).inspect(|&count| self.count += count as u64)
    }
}

pub(super) struct Input<'a>(RefCell<BufReader<Bounded<'a>>>);

impl<'a> Input<'a> {
    pub fn new(source: Box<dyn Read + Send + 'a>) -> Self {
        Self::with_capacity(128 << 10, source)
    }

    pub fn with_capacity(bytes: usize, source: Box<dyn Read + Send + 'a>) -> Self {
        Self(RefCell::new(BufReader::with_capacity(
            bytes,
            Bounded { source, count: 0, end: MAX_RECORD_BYTES },
        )))
    }

    pub fn offset(&self) -> u64 {
        let reader = self.0.borrow();
        reader.get_ref().count - reader.buffer().len() as u64
    }

    /// Whether there is another record.
    pub fn start_record(&self) -> Faulty<bool> {
        let end = self.offset() + MAX_RECORD_BYTES;
        let mut reader = self.0.borrow_mut();
        reader.get_mut().end = end;
        Ok(!reader.fill_buf().map_err(thrift::Error::from)?.is_empty())
    }

    /// Appends a string's bytes. Memory grows with those that are there, whatever `length` claims.
    #[inline]
    pub fn copy(&self, length: u32, out: &mut Vec<u8>) -> Faulty<()> {
        let (mut reader, length) = (self.0.borrow_mut(), length as usize);
        if let Some(bytes) = reader.buffer().get(..length) {
            out.extend_from_slice(bytes);
            reader.consume(length);
            return Ok(());
        }
        if length as u64 > MAX_RECORD_BYTES {
            return Err(Fault::new(format!(
                "a string claims {length} bytes, which is more than a record may have"
            )));
        }
        match reader.by_ref().take(length as u64).read_to_end(out).map_err(thrift::Error::from)? {
            count if count < length => Err(Fault::new(CUT_SHORT)),
            _ => Ok(()),
        }
    }
}

impl Input<'_> {
    /// The protocols read a few bytes at a time, which must not cost a call.
    #[inline(always)]
    fn take_buffered(&self, out: &mut [u8]) -> bool {
        let mut reader = self.0.borrow_mut();
        let Some(bytes) = reader.buffer().get(..out.len()) else { return false };
        out.copy_from_slice(bytes);
        reader.consume(out.len());
        true
    }
}

impl Read for &Input<'_> {
    #[inline(always)]
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.take_buffered(out) { Ok(out.len()) } else { self.0.borrow_mut().read(out) }
    }

    #[inline(always)]
    fn read_exact(&mut self, out: &mut [u8]) -> io::Result<()> {
        if self.take_buffered(out) { Ok(()) } else { self.0.borrow_mut().read_exact(out) }
    }
}
