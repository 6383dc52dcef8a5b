//! Any bytes decompress or fail, in the framings that are ours.
#![no_main]

use std::io::Read;

use lazysimple::Codec;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, bytes @ ..] = data else { return };
    let codecs = [Codec::Snappy, Codec::Lz4, Codec::Lzo, Codec::Lzop, Codec::Bzip2, Codec::Deflate];
    let text = codecs[usize::from(*choice) % codecs.len()]
        .decompress(bytes, Some(1 + usize::from(choice / 128)));
    let _ = std::io::copy(&mut text.take(1 << 20), &mut std::io::sink());
});
