//! A Hive `TRANSFORM` script that counts the words of each document: one thread decodes standard
//! input, one counts, and one encodes standard output.
//!
//! ```sql
//! ADD FILE transform;
//! SELECT TRANSFORM (id, body)
//!   ROW FORMAT DELIMITED FIELDS TERMINATED BY '\001'
//!   USING './transform' AS (id bigint, counts map<string,int>)
//!   ROW FORMAT DELIMITED FIELDS TERMINATED BY '\001'
//! FROM documents;
//! ```

use std::collections::BTreeMap;
use std::io::{stdin, stdout};
use std::process::ExitCode;
use std::sync::mpsc::sync_channel;
use std::thread;

use lazysimple::{Cancellation, Decoder, Encoder, decode_all, encode_all};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Document {
    id: i64,
    body: Option<String>,
}

#[derive(Serialize)]
struct Words {
    id: i64,
    counts: BTreeMap<String, i32>,
}

fn count_words(document: Document) -> Words {
    let mut counts = BTreeMap::new();
    for word in document.body.unwrap_or_default().split_whitespace() {
        *counts.entry(word.to_lowercase()).or_default() += 1;
    }
    Words { id: document.id, counts }
}

fn main() -> ExitCode {
    let cancellation = Cancellation::new();
    let (document_sender, documents) = sync_channel(1024);
    let (word_sender, words) = sync_channel(1024);

    // These threads are not joined, since one may be waiting for input when another stage fails.
    let decoding = cancellation.clone();
    thread::spawn(move || decode_all(&mut Decoder::new(stdin()), document_sender, &decoding));
    thread::spawn(move || {
        documents.iter().try_for_each(|document| word_sender.send(count_words(document)))
    });

    match encode_all(&mut Encoder::new(stdout()), words, &cancellation) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
