//! Who may see and do what, checked over plain HTTP.

use crate::made_up;
use crate::support::{Ran, Server};
use std::io::{Read, Write};
use std::net::TcpStream;

struct Answer {
    status: u16,
    headers: ureq::http::HeaderMap,
    body: String,
}

impl Answer {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    fn between(&self, before: &str, after: &str) -> &str {
        self.body.split_once(before).unwrap().1.split_once(after).unwrap().0
    }
}

/// A GET, or with a body a form's POST.
fn ask(server: &Server, path: &str, headers: &[(&str, &str)], body: &str) -> Answer {
    let mut request = ureq::http::Request::builder().uri(format!("{}{path}", server.url));
    if !body.is_empty() {
        let kind = match body.starts_with("--") {
            true => "multipart/form-data; boundary=cut",
            false => "application/x-www-form-urlencoded",
        };
        request = request.method("POST").header("content-type", kind);
    }
    let request =
        headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
    let agent = config.build().new_agent();
    let (head, mut body) = agent.run(request.body(body).unwrap()).unwrap().into_parts();
    Answer {
        status: head.status.as_u16(),
        headers: head.headers,
        body: body.read_to_string().unwrap(),
    }
}

fn sign_in(server: &Server, token: &str) -> String {
    let answer = ask(server, "/login", &[], &format!("token={token}"));
    assert!(answer.header("set-cookie").contains("HttpOnly; SameSite=Lax"));
    answer.header("set-cookie").split(';').next().unwrap().into()
}

fn csrf(server: &Server, cookie: &str) -> String {
    ask(server, "/", &[("cookie", cookie)], "").between(r#"name="csrf" value=""#, "\"").into()
}

#[test]
fn a_form_counts_only_with_its_sessions_proof_and_from_our_own_pages() {
    let server = Server::start();
    let token = server.token("ours", "user");
    let run = made_up::push(&server, &token, &made_up::result("v1", 1));
    let cookie = sign_in(&server, &token);
    let proof = csrf(&server, &cookie);
    let other = csrf(&server, &sign_in(&server, &server.token("other", "user")));
    let session = ("cookie", &*cookie);

    for path in ["rerun", "cancel", "delete"]
        .map(|it| format!("{run}/{it}"))
        .into_iter()
        .chain(["/logout".into(), "/new".into()])
    {
        let form = |proof: &str| match &*path {
            "/new" => format!(
                "--cut\r\nContent-Disposition: form-data; name=\"csrf\"\r\n\r\n{proof}\r\n--cut--\r\n"
            ),
            _ => format!("csrf={proof}"),
        };
        assert_eq!(ask(&server, &path, &[session], &form("")).status, 403, "{path}");
        assert_eq!(ask(&server, &path, &[session], &form(&other)).status, 403, "{path}");
        for foreign in [("sec-fetch-site", "same-site"), ("origin", "http://elsewhere.example")] {
            assert_eq!(ask(&server, &path, &[session, foreign], &form(&proof)).status, 403);
        }
    }
    assert!(!server.get("/api/v1/runs").contains("queued"));
    let foreign = [("sec-fetch-site", "cross-site")];
    assert_eq!(ask(&server, "/login", &foreign, &format!("token={token}")).status, 403);

    let form = format!("csrf={proof}");
    assert_eq!(ask(&server, &format!("{run}/rerun"), &[], &form).status, 401);
    let queued = ask(&server, &format!("{run}/rerun"), &[session, ("origin", &server.url)], &form);
    let queued = queued.header("location");
    assert!(server.get(queued).contains("Waiting for"));
    assert!(server.get("/").contains("<th>Queue</th>"));
    assert_eq!(ask(&server, &format!("{queued}/cancel"), &[session], &form).status, 303);
    assert!(server.get("/?state=cancelled").contains(queued));
    assert!(ask(&server, "/logout", &[session], &form).header("set-cookie").contains("Max-Age=0"));
}

#[test]
fn a_private_server_shows_nothing_without_a_session_which_ends_with_its_token() {
    let mut server = Server::start();
    let token = server.token("reader", "user");
    let run = made_up::push(&server, &token, &made_up::result("v1", 1));
    server.serve(&["--private"]);
    let cookie = sign_in(&server, &token);
    let parts = [
        "",
        "/report",
        "/result",
        "/log",
        "/patches/1/0",
        "/cells/0",
        "/cells/0/flame.svg?variant=0",
    ];
    let pages = ["/", "/agents", "/new", "/thread?of=1"].map(String::from);
    for path in parts.map(|part| format!("{run}{part}")).iter().chain(&pages) {
        assert!(
            ask(&server, path, &[], "").header("location").starts_with("/login?next="),
            "{path}"
        );
        let answer = ask(&server, path, &[("cookie", &cookie)], "");
        assert_eq!(answer.status, 200, "{path}");
        assert!(answer.header("content-security-policy").contains("script-src 'self';"));
    }
    Ran::of(&mut server.command(&["token", "revoke", "reader"])).exits(0);
    let answer = ask(&server, &run, &[("cookie", &cookie)], "");
    assert_eq!(answer.status, 303);
    assert!(answer.header("set-cookie").contains("Max-Age=0"));
}

#[test]
fn signing_in_takes_a_users_token_and_leads_only_to_our_pages() {
    let server = Server::start();
    let refusal = |token: &str| {
        let answer = ask(&server, "/login", &[], &format!("token={token}"));
        assert_eq!(answer.header("set-cookie"), "");
        answer.between(r#"class="problem""#, "</p>").to_owned()
    };
    assert!(refusal("wrong").contains("unknown or revoked"));
    assert!(refusal(&server.token("machine", "agent")).contains("role user"));
    let token = server.token("person", "user");
    for (next, reached) in [("/agents", "/agents"), ("//x.example", "/"), ("/%5Cx.example", "/")] {
        let answer = ask(&server, "/login", &[], &format!("token={token}&next={next}"));
        assert_eq!(answer.header("location"), reached);
    }
}

#[test]
fn mistaken_addresses_get_a_page_that_says_why() {
    let server = Server::start();
    assert!(server.get("/").contains(&format!("agent work --server {}", server.url)));
    let run = made_up::push(&server, &server.token("a", "user"), &made_up::result("v1", 1));
    for (path, status, words) in [
        ("/nowhere".to_owned(), 404, "no page at this address"),
        ("/runs/12".to_owned(), 400, "24 lower-case hex digits"),
        (format!("{run}/cells/4"), 404, "no such cell"),
        (format!("{run}?reference=v9"), 200, "no variant <code>v9</code>"),
        ("/?cursor=12".to_owned(), 400, "This address has a mistake: cursor"),
        (format!("{run}/report?format=mail&in_reply_to=a%0ABcc:b@c"), 400, "not a Message-ID"),
    ] {
        let answer = ask(&server, &path, &[], "");
        assert_eq!(
            (answer.status, answer.header("content-type")),
            (status, "text/html; charset=utf-8")
        );
        assert!(answer.body.contains(words), "{path}: {}", answer.body);
    }
}

#[test]
fn the_chart_script_is_served_compressed_and_cached_for_good() {
    let server = Server::start();
    let page = ask(&server, "/", &[], "");
    // Over a bare socket, since an HTTP client undoes the compression and hides its header.
    let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let path = page.between("data-plotly=\"", "\"");
    write!(socket, "GET {path} HTTP/1.0\r\nAccept-Encoding: gzip\r\n\r\n").unwrap();
    let mut answer = Vec::new();
    socket.read_to_end(&mut answer).unwrap();
    let head = String::from_utf8_lossy(&answer[..400]);
    assert!(head.contains("content-encoding: gzip") && head.contains("immutable"), "{head}");
    assert!((1 << 20..2 << 20).contains(&answer.len()), "{} bytes", answer.len());
}

#[test]
fn the_form_takes_files_up_to_the_limit() {
    let server = Server::start();
    let cookie = sign_in(&server, &server.token("ours", "user"));
    let status = |bytes: usize| {
        let part = "--cut\r\nContent-Disposition: form-data; name=";
        let form = format!(
            "{part}\"csrf\"\r\n\r\n{}\r\n{part}\"other\"; filename=\"a\"\r\n\r\n{}\r\n--cut--\r\n",
            csrf(&server, &cookie),
            "x".repeat(bytes)
        );
        ask(&server, "/new", &[("cookie", &cookie)], &form).status
    };
    // Within the limit it is read whole, and then found to lack the other fields.
    assert_eq!(status(patchbench_model::limits::UPLOAD_BYTES), 400);
    assert_eq!(status(patchbench_model::limits::UPLOAD_BYTES + 1), 413);
}
