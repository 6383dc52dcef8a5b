//! The bytes of records, which the protocol and the decoder both take from.

use std::cell::{Cell, RefCell};
use std::io::{self, BufRead, BufReader, Read};

use thrift::protocol::{TBinaryInputProtocol, TCompactInputProtocol, TInputProtocol};

use super::{Fault, Faulty};

/// The longest record: the default of Apache Thrift's libraries.
const MAX_RECORD_BYTES: u64 = 100 << 20;
const MAX_ABSENT: u64 = 100_000_000;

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

pub(super) struct Input<'a> {
    reader: RefCell<BufReader<Bounded<'a>>>,
    /// How many values the record has left out. They take no bytes, but they do take memory.
    absent: Cell<u64>,
}

impl<'a> Input<'a> {
    pub fn new(source: Box<dyn Read + Send + 'a>) -> Self {
        Self::with_capacity(128 << 10, source)
    }

    pub fn with_capacity(bytes: usize, source: Box<dyn Read + Send + 'a>) -> Self {
        let source = Bounded { source, count: 0, end: MAX_RECORD_BYTES };
        Self { reader: RefCell::new(BufReader::with_capacity(bytes, source)), absent: Cell::new(0) }
    }

    pub fn absent(&self) -> u64 {
        self.absent.get()
    }

    #[inline]
    pub fn add_absent(&self, values: usize) -> Faulty<()> {
        self.absent.update(|absent| absent + values as u64);
        match self.absent() {
            ..=MAX_ABSENT => Ok(()),
            _ => Err(Fault::new(format!("the record leaves out more than {MAX_ABSENT} values"))),
        }
    }

    pub fn offset(&self) -> u64 {
        let reader = self.reader.borrow();
        reader.get_ref().count - reader.buffer().len() as u64
    }

    /// Whether there is another record.
    pub fn start_record(&self) -> Faulty<bool> {
        let end = self.offset() + MAX_RECORD_BYTES;
        self.absent.set(0);
        let mut reader = self.reader.borrow_mut();
        reader.get_mut().end = end;
        Ok(!reader.fill_buf().map_err(thrift::Error::from)?.is_empty())
    }

    /// Appends a string's bytes. Memory grows with those that are there, whatever `length` claims.
    #[inline]
    pub fn copy(&self, length: u32, out: &mut Vec<u8>) -> Faulty<()> {
        let (mut reader, length) = (self.reader.borrow_mut(), length as usize);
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
        let mut reader = self.reader.borrow_mut();
        let Some(bytes) = reader.buffer().get(..out.len()) else { return false };
        out.copy_from_slice(bytes);
        reader.consume(out.len());
        true
    }
}

impl Read for &Input<'_> {
    #[inline(always)]
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.take_buffered(out) { Ok(out.len()) } else { self.reader.borrow_mut().read(out) }
    }

    #[inline(always)]
    fn read_exact(&mut self, out: &mut [u8]) -> io::Result<()> {
        if self.take_buffered(out) { Ok(()) } else { self.reader.borrow_mut().read_exact(out) }
    }
}
