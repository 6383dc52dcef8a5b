//! A buffer that is cleared once, however often it is filled.

/// Unlike a `Vec`, it lets safe code write past its length and then say how much counts.
#[derive(Default)]
pub(super) struct Buffer<T> {
    items: Vec<T>,
    len: usize,
}

impl<T: Copy + Default> Buffer<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn as_slice(&self) -> &[T] {
        &self.items[..self.len]
    }

    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.items[..self.len]
    }

    pub fn into_vec(mut self) -> Vec<T> {
        self.items.truncate(self.len);
        self.items
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// `count` items after its end, with whatever they held before.
    #[inline]
    pub fn spare(&mut self, count: usize) -> &mut [T] {
        if self.items.len() < self.len + count {
            self.items.resize(self.len + count, T::default());
        }
        &mut self.items[self.len..self.len + count]
    }

    /// Takes in the first `count` items of [`Self::spare`].
    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.len += count;
    }

    /// Adds `count` items, for the caller to fill.
    #[inline]
    pub fn grow(&mut self, count: usize) -> &mut [T] {
        self.spare(count);
        self.len += count;
        &mut self.items[self.len - count..self.len]
    }

    #[inline]
    pub fn extend(&mut self, items: &[T]) {
        if self.len + items.len() <= self.items.len() {
            self.grow(items.len()).copy_from_slice(items);
            return;
        }
        self.items.truncate(self.len);
        self.items.extend_from_slice(items);
        self.len = self.items.len();
    }
}
