//! Keeps credentials out of messages.

/// The text with a `*` for each byte of `user:password` in a URL, so that positions stay the same.
///
/// ```
/// let masked = lazysimple_store::without_credentials("LOCATION 's3n://id:a/b@bucket/t'");
/// assert_eq!(masked, "LOCATION 's3n://******@bucket/t'");
/// ```
pub fn without_credentials(text: &str) -> String {
    let mask = |rest: &str| {
        let url = rest.split(|c: char| c.is_whitespace() || "'\"".contains(c)).next()?;
        let length = url.find('@')?;
        // An AWS secret may have a `/`, but the key before it has none.
        let has_password = url[..length].split('/').next()?.contains(':');
        has_password.then(|| "*".repeat(length) + &rest[length..])
    };
    let mut pieces = text.split("://");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, rest| text + "://" + mask(rest).as_deref().unwrap_or(rest))
}

/// What an object store's error says. Of S3's XML only the code and the message are kept, since the
/// rest can repeat the request, with its key and its session token.
#[cfg(feature = "object-store")]
pub(crate) fn store_error(error: object_store::Error) -> std::io::Error {
    let text = without_credentials(&error.to_string());
    let message = match text.split_once("<Error") {
        Some((before, body)) => {
            let element = |name| Some(body.split_once(name)?.1.split_once('<')?.0);
            let kept: Vec<_> = ["<Code>", "<Message>"].into_iter().filter_map(element).collect();
            before.split("<?xml").next().unwrap_or_default().to_owned() + &kept.join(": ")
        }
        None => text,
    };
    let kind = match error {
        object_store::Error::AlreadyExists { .. } | object_store::Error::Precondition { .. } => {
            std::io::ErrorKind::AlreadyExists
        }
        other => std::io::Error::from(other).kind(),
    };
    std::io::Error::new(kind, message)
}
