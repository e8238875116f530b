//! The one HTTP configuration, for downloads and for the server.

use std::time::Duration;
use ureq::tls::{RootCerts, TlsConfig};

/// Trusts the system's certificates, and leaves it to the caller to judge a status.
pub fn http(timeout: Duration) -> ureq::Agent {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let config = ureq::Agent::config_builder().tls_config(tls).http_status_as_error(false);
    config
        .timeout_connect(Some(Duration::from_secs(15)))
        .timeout_global(Some(timeout))
        .build()
        .new_agent()
}
