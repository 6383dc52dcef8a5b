//! Codecs. Hadoop's own files are among the conformance cases; these are large or damaged ones.

use std::io::Read;

use fastrand::Rng;
use lazysimple::{
    Codec, Decoder, Encoder, ErrorKind, LazySimpleReader, LazySimpleWriter, LossKind, Options,
};

use crate::reading::{Outcome, read};

const WRITTEN: [Codec; 6] =
    [Codec::Gzip, Codec::Deflate, Codec::Bzip2, Codec::Zstd, Codec::Snappy, Codec::Lz4];

fn lines(count: u64) -> Vec<u8> {
    (1..=count).flat_map(|number| format!("{number}\n").into_bytes()).collect()
}

fn compressed(text: &[u8], codec: Codec) -> Vec<u8> {
    let mut writer =
        LazySimpleWriter::new(Vec::new(), lazysimple::schema("n int").unwrap()).with_codec(codec);
    LazySimpleReader::new(text, lazysimple::schema("n int").unwrap())
        .batches()
        .for_each(|batch| writer.write(&batch.unwrap()).unwrap());
    writer.into_parts().unwrap().0
}

fn decompressed(file: &[u8], codec: Codec) -> std::io::Result<Vec<u8>> {
    let mut text = Vec::new();
    codec.decompress(file, Some(2)).read_to_end(&mut text).map(|_| text)
}

/// Made by the lzop and bzip2 programs from `seq`; `testdata/README.md` has the commands.
fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../testdata/codecs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn what_is_written_reads_back_with_every_member() {
    for (codec, count) in WRITTEN.into_iter().flat_map(|codec| [(codec, 0), (codec, 100_000)]) {
        let text = lines(count);
        assert!(
            decompressed(&compressed(&text, codec).repeat(2), codec).unwrap() == text.repeat(2),
            "{codec:?}"
        );
    }
}

#[test]
fn files_of_other_programs() {
    let repeated = lines(1000).repeat(100);
    for (name, text) in
        [("adler.lzo", &repeated), ("crc.lzo", &lines(3)), ("blocks.bz2", &repeated)]
    {
        assert!(
            decompressed(&fixture(name).repeat(2), Codec::from_file_name(name)).unwrap()
                == text.repeat(2),
            "{name}"
        );
    }
    // The first block of an lzop file, without its checksum, is a Hadoop block.
    let lzop = fixture("adler.lzo");
    let size = u32::from_be_bytes(lzop[42..46].try_into().unwrap()) as usize;
    assert!(
        decompressed(&[&lzop[38..46], &lzop[50..50 + size]].concat(), Codec::Lzo).unwrap()
            == repeated[..256 << 10]
    );
}

#[test]
fn cut_or_mislabelled_data_is_an_error() {
    let text = lines(300);
    for (codec, file) in WRITTEN
        .map(|codec| (codec, compressed(&text, codec)))
        .into_iter()
        .chain([(Codec::Lzop, fixture("crc.lzo"))])
    {
        assert!((1..file.len()).all(|cut| decompressed(&file[..cut], codec).is_err()), "{codec:?}");
        assert!(decompressed(&text, codec).is_err(), "{codec:?}");
        assert!(
            WRITTEN.iter().all(|&other| other == codec || decompressed(&file, other).is_err()),
            "{codec:?}"
        );
    }
    let gzip = compressed(&text, Codec::Gzip);
    let outcome =
        Outcome::of(LazySimpleReader::new(&gzip[..], lazysimple::schema("s string").unwrap()));
    assert_eq!((outcome.rows.len(), outcome.error.unwrap().kind()), (0, ErrorKind::Format));
}

#[test]
fn a_changed_byte_never_panics_and_checksums_catch_it() {
    let (text, mut rng) = (lines(300), Rng::with_seed(3));
    for (codec, file) in WRITTEN
        .map(|codec| (codec, compressed(&text, codec)))
        .into_iter()
        .chain([(Codec::Lzop, fixture("adler.lzo"))])
    {
        let whole = decompressed(&file, codec).unwrap();
        for _ in 0..200 {
            let (mut damaged, at) = (file.clone(), rng.usize(..file.len()));
            damaged[at] ^= rng.u8(1..);
            let is_caught = decompressed(&damaged, codec).ok().is_none_or(|text| text == whole);
            assert!(is_caught || matches!(codec, Codec::Snappy | Codec::Lz4), "{codec:?} at {at}");
        }
    }
}

#[test]
fn charsets_and_long_delimiters_reach_the_row_api_and_errors() {
    let options =
        Options::new().with_encoding("windows-1252").unwrap().with_multi_delimiter("€|").unwrap();
    let mut encoder = Encoder::new(Vec::new()).with_options(options.clone());
    encoder.encode(&("é", 1)).unwrap();
    assert_eq!(encoder.encode(&("語", 2)).unwrap_err().kind(), ErrorKind::Loss(LossKind::Encoding));
    let text = encoder.finish().unwrap();
    assert_eq!(text, b"\xe9\x80|1\n");
    assert_eq!(
        Decoder::new(&text[..]).with_options(options.clone()).decode().unwrap(),
        Some(("é", 1))
    );
    let error = read("s string, n int", b"\xe9\x80|1\n\x81\x80|2\n", options).error.unwrap();
    assert_eq!((error.line(), error.offset(), error.column()), (Some(2), Some(5), Some("s")));
}
