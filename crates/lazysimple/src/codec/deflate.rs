//! zlib streams end to end. Some writers leave the header out, which Hive cannot read.

use std::io::{self, BufRead, Read};

use flate2::{Decompress, FlushDecompress, Status};

pub(super) struct Members<R> {
    source: R,
    state: Decompress,
    has_header: bool,
    is_between: bool,
}

impl<R: BufRead> Members<R> {
    pub fn new(mut source: R) -> io::Result<Self> {
        let has_header = match *source.fill_buf()? {
            [method, flags, ..] => {
                method & 0x8f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31)
            }
            _ => true,
        };
        Ok(Self { source, state: Decompress::new(has_header), has_header, is_between: true })
    }
}

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let input = self.source.fill_buf()?;
            if buffer.is_empty() || (input.is_empty() && self.is_between) {
                return Ok(0);
            }
            let before = (self.state.total_in(), self.state.total_out());
            let status = self
                .state
                .decompress(input, buffer, FlushDecompress::None)
                .map_err(super::damaged)?;
            let (read, written) =
                (self.state.total_in() - before.0, self.state.total_out() - before.1);
            self.source.consume(read as usize);
            self.is_between = status == Status::StreamEnd;
            if self.is_between {
                self.state.reset(self.has_header);
            }
            if written > 0 {
                return Ok(written as usize);
            } else if read == 0 && !self.is_between {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }
}
