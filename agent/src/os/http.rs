//! The one HTTP configuration, for downloads and for the server.

use std::net::IpAddr;
use std::time::Duration;
use ureq::Proxy;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

/// For requests to `address`. It trusts the system's certificates, and leaves it to the caller to
/// judge a status.
pub fn http(address: &str, timeout: Duration) -> ureq::Agent {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let config = ureq::Agent::config_builder().tls_config(tls).http_status_as_error(false);
    config
        .proxy(proxy(address).map(|(_, proxy)| proxy))
        .timeout_connect(Some(Duration::from_secs(15)))
        .timeout_global(Some(timeout))
        .build()
        .new_agent()
}

/// The address and the proxy on the way, if any, since a failure may be either's.
pub fn route(address: &str) -> String {
    match proxy(address) {
        None => address.into(),
        Some((variable, proxy)) => {
            format!("{address} through {variable}, the proxy {}:{}", proxy.host(), proxy.port())
        }
    }
}

/// ureq alone would apply any of these variables to every scheme, and to loopback too.
fn proxy(address: &str) -> Option<(String, Proxy)> {
    let uri: Uri = address.parse().ok()?;
    let host = uri.host()?.trim_matches(['[', ']']);
    let is_loopback = host.eq_ignore_ascii_case("localhost")
        || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified());
    if is_loopback || Proxy::try_from_env()?.is_no_proxy(&uri) {
        return None;
    }
    let names = [format!("{}_proxy", uri.scheme_str()?), "all_proxy".into()];
    names.into_iter().flat_map(|name| [name.to_lowercase(), name.to_uppercase()]).find_map(|name| {
        let proxy = Proxy::new(&std::env::var(&name).ok()?).ok()?;
        Some((name, proxy))
    })
}
