//! Lets keys with `//` in them through the object_store crate, which refuses them.
//!
//! Scripts that join paths carelessly leave such keys. Below that crate, in its HTTP client,
//! each directory with no name gets one in listings and loses it in requests.

use std::error::Error;
use std::sync::{Arc, OnceLock};

use object_store::ClientOptions;
use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};

/// It is spelt the same in XML, in a URL's path and in its query.
const STAND_IN: &str = "--unnamed--";

/// Makes the HTTP clients of one bucket.
#[derive(Debug, Clone)]
pub(super) struct Connector {
    pub region: String,
    /// Those of the store, once it is built. A request that is changed must be signed again.
    pub credentials: Arc<OnceLock<AwsCredentialProvider>>,
}

#[derive(Debug)]
struct Client {
    inner: HttpClient,
    connector: Connector,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let inner = ReqwestConnector::default().connect(options)?;
        Ok(HttpClient::new(Client { inner, connector: self.clone() }))
    }
}

#[async_trait::async_trait]
impl HttpService for Client {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let is_listing = request.uri().query().is_some_and(|query| query.contains("list-type="));
        if request.uri().path_and_query().is_some_and(|it| it.as_str().contains(STAND_IN)) {
            let restored = self.connector.restore(&mut request).await;
            restored.map_err(|error| HttpError::new_boxed(HttpErrorKind::Unknown, error))?;
        }
        let response = self.inner.execute(request).await?;
        if !is_listing || !response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let listing = with_stand_ins(&String::from_utf8_lossy(&body.bytes().await?));
        Ok(HttpResponse::from_parts(head, listing.into()))
    }
}

impl Connector {
    /// Gives a request the true key.
    async fn restore(&self, request: &mut HttpRequest) -> Result<(), Box<dyn Error + Send + Sync>> {
        *request.uri_mut() = request.uri().to_string().replace(STAND_IN, "").parse()?;
        if request.headers_mut().remove("authorization").is_some() {
            let credential = self.credentials.wait().get_credential().await?;
            AwsAuthorizer::new(&credential, "s3", &self.region).try_authorize(request, None)?;
        }
        Ok(())
    }
}

/// Changes only keys and prefixes, since a continuation token may have `//` too.
fn with_stand_ins(listing: &str) -> String {
    let mut changed = String::with_capacity(listing.len());
    for element in listing.split_inclusive('<') {
        if element.contains("//") && (element.starts_with("Key>") || element.starts_with("Prefix>"))
        {
            let names =
                element.split('/').map(|name| if name.is_empty() { STAND_IN } else { name });
            changed.push_str(&names.collect::<Vec<_>>().join("/"));
        } else {
            changed.push_str(element);
        }
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_keys_and_prefixes_change() {
        assert_eq!(
            with_stand_ins("<Token>a//b</Token><Key>t///x</Key><Prefix>t//</Prefix>"),
            "<Token>a//b</Token><Key>t/--unnamed--/--unnamed--/x</Key><Prefix>t/--unnamed--/</Prefix>"
        );
    }
}
