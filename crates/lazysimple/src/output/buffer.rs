//! Text being written, with initialised room after it, so that printers can store whole words.

use crate::value::digits::{ROOM, Slot};

#[derive(Default)]
pub(crate) struct Buffer {
    storage: Vec<u8>,
    len: usize,
}

impl Buffer {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn text(&self) -> &[u8] {
        &self.storage[..self.len]
    }

    pub fn text_mut(&mut self) -> &mut [u8] {
        &mut self.storage[..self.len]
    }

    /// Shortens the text, or takes in what was written to its room.
    #[inline(always)]
    pub fn set_len(&mut self, len: usize) {
        self.len = len;
    }

    /// The text, and at least `room` bytes after it.
    #[inline(always)]
    pub fn split(&mut self, room: usize) -> (&[u8], &mut [u8]) {
        if self.storage.len() < self.len + room {
            self.grow(room);
        }
        let (text, room) = self.storage.split_at_mut(self.len);
        (text, room)
    }

    #[cold]
    fn grow(&mut self, room: usize) {
        self.storage.resize((self.len + room).max(256).max(self.storage.len() / 4 * 5), 0);
    }

    /// Appends what `printer` writes, given its length.
    #[inline(always)]
    pub fn print(&mut self, printer: impl FnOnce(&mut Slot) -> usize) {
        self.len += printer(self.split(ROOM).1.first_chunk_mut().unwrap());
    }

    #[inline(always)]
    pub fn push(&mut self, byte: u8) {
        self.split(1).1[0] = byte;
        self.len += 1;
    }

    #[inline(always)]
    pub fn extend(&mut self, bytes: &[u8]) {
        self.split(bytes.len()).1[..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    pub fn into_vec(mut self) -> Vec<u8> {
        self.storage.truncate(self.len);
        self.storage
    }
}
