//! PostgreSQL's optional parts, and the flags of configure that build them.

/// They spare a host libraries that few patches need. A spec's `--with-icu` and its like win.
const DEFAULTS: [&str; 3] = ["--without-icu", "--without-readline", "--without-zlib"];
pub const ASSERTIONS: &str = "--enable-cassert";
const SSL: &str = "--with-ssl=openssl";

/// Parts of paths.
const FILES: &[(&str, &str)] = &[
    ("llvmjit", "--with-llvm"),
    ("openssl", SSL),
    ("secure-common", SSL),
    ("contrib/pgcrypto/", SSL),
    ("contrib/sslinfo/", SSL),
    ("gssapi", "--with-gssapi"),
    ("plperl", "--with-perl"),
    ("plpython", "--with-python"),
    ("src/pl/tcl/", "--with-tcl"),
    ("contrib/xml2/", "--with-libxml"),
    ("contrib/uuid-ossp/", "--with-uuid=e2fs"),
    ("contrib/sepgsql/", "--with-selinux"),
    ("libpq-oauth/", "--with-libcurl"),
];

const MACROS: &[(&str, &str)] = &[
    ("USE_ICU", "--with-icu"),
    ("HAVE_LIBZ", "--with-zlib"),
    ("USE_READLINE", "--with-readline"),
    ("USE_LZ4", "--with-lz4"),
    ("USE_ZSTD", "--with-zstd"),
    ("USE_LIBXML", "--with-libxml"),
    ("USE_LIBXSLT", "--with-libxslt"),
    ("USE_SSL", SSL),
    ("USE_OPENSSL", SSL),
    ("ENABLE_GSS", "--with-gssapi"),
    ("USE_LDAP", "--with-ldap"),
    ("USE_PAM", "--with-pam"),
    ("USE_LLVM", "--with-llvm"),
    ("USE_LIBURING", "--with-liburing"),
    ("IOMETHOD_IO_URING_ENABLED", "--with-liburing"),
    ("USE_LIBNUMA", "--with-libnuma"),
    ("USE_LIBCURL", "--with-libcurl"),
    ("USE_SYSTEMD", "--with-systemd"),
    ("ENABLE_NLS", "--enable-nls"),
    ("ENABLE_DTRACE", "--enable-dtrace"),
    ("USE_INJECTION_POINTS", "--enable-injection-points"),
    ("USE_ASSERT_CHECKING", ASSERTIONS),
];

/// The default flags about which `configure` says nothing.
pub fn defaults_beside(configure: &[String]) -> Vec<String> {
    let is_overridden = |default: &&str| {
        is_given(configure, default) || is_given(configure, &default.replace("without", "with"))
    };
    DEFAULTS.into_iter().filter(|it| !is_overridden(it)).map(String::from).collect()
}

/// Whether `configure` has this flag, with any value.
pub fn is_given(configure: &[String], flag: &str) -> bool {
    let has =
        |flag: &str| configure.iter().any(|it| it.split('=').next() == flag.split('=').next());
    has(flag) || (flag == SSL && has("--with-openssl"))
}

/// The flag without which this file is not built.
pub fn flag_of_file(path: &str) -> Option<&'static str> {
    FILES.iter().find(|(part, _)| path.contains(part)).map(|(_, flag)| *flag)
}

/// The flag that defines this macro.
pub fn flag_of_macro(name: &str) -> Option<&'static str> {
    MACROS.iter().find(|(known, _)| name == *known).map(|(_, flag)| *flag)
}
