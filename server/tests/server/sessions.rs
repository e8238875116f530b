//! The dashboard's sessions, as a browser holds them.

use crate::support::{ADMIN, Farm, Server, Store, result};
use patchbench_model::Status;
use ureq::http::{Request, Response};

on_both_stores!(a_session_outlives_a_restart_and_ends_for_good);

/// A GET, or with a form a POST.
fn ask(server: &Server, path: &str, headers: &[(&str, &str)], form: &str) -> Response<String> {
    let request = Request::builder()
        .method(if form.is_empty() { "GET" } else { "POST" })
        .uri(format!("{}{path}", server.url))
        .header("content-type", "application/x-www-form-urlencoded");
    let request = headers.iter().fold(request, |request, (name, it)| request.header(*name, *it));
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    let answer = config.max_redirects(0).build().new_agent().run(request.body(form).unwrap());
    answer.unwrap().map(|mut body| body.read_to_string().unwrap())
}

fn header<'a>(answer: &'a Response<String>, name: &str) -> &'a str {
    answer.headers().get(name).map_or("", |value| value.to_str().unwrap())
}

struct Session {
    cookie: String,
    /// The form of any button.
    proof: String,
}

impl Session {
    fn begin(server: &Server, token: &str, earlier_cookie: &str) -> Self {
        let answer =
            ask(server, "/login", &[("cookie", earlier_cookie)], &format!("token={token}"));
        let cookie = header(&answer, "set-cookie").split(';').next().unwrap().to_owned();
        let page = ask(server, "/", &[("cookie", &cookie)], "").into_body();
        let proof = &page.split_once("name=\"csrf\" value=\"").unwrap().1[..64];
        Self { cookie, proof: format!("csrf={proof}") }
    }

    fn press(&self, server: &Server, path: &str) -> Response<String> {
        ask(server, path, &[("cookie", &self.cookie)], &self.proof)
    }

    fn can_read(&self, server: &Server) -> bool {
        ask(server, "/", &[("cookie", &self.cookie)], "").status() == 200
    }
}

fn a_session_outlives_a_restart_and_ends_for_good(farm: Farm) {
    let token = farm.token("alice", "user");
    let mut server = farm.serve(&["--private"]);
    let id = server.admin().schedule("");
    let [signed_out, replaced, revoked] = [(); 3].map(|()| Session::begin(&server, &token, ""));
    let admin = Session::begin(&server, ADMIN, &replaced.cookie);
    assert!(
        !signed_out.cookie.contains(&token[3..])
            && !signed_out.cookie.contains(&hex::encode(&token))
    );
    let secret = signed_out.cookie.split_once('=').unwrap().1;
    server.client(secret).get("runs").assert_refused(401, "unknown");
    assert_eq!(signed_out.press(&server, "/logout").status(), 303);

    drop(server);
    server = farm.serve(&["--private"]);
    assert!(revoked.can_read(&server) && admin.can_read(&server));
    farm.run(&["token", "revoke", "alice"]);
    farm.token("alice", "user");
    for ended in [signed_out, replaced, revoked] {
        assert!(!ended.can_read(&server));
        assert_eq!(ended.press(&server, &format!("/runs/{id}/cancel")).status(), 401);
    }
    assert!(!server.admin().run(&id).state.has_ended());
}

#[test]
fn no_cache_keeps_what_a_private_server_shows() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&["--private"]);
    let run = format!("/runs/{}", server.admin().schedule(""));
    let (session, bearer) = (Session::begin(&server, ADMIN, ""), format!("Bearer {ADMIN}"));
    let headers = [("cookie", &*session.cookie), ("authorization", &bearer)];
    for path in ["/", &run, &format!("{run}/patches/1/0"), &format!("/api/v1{run}")] {
        let answer = ask(&server, path, &headers, "");
        assert_eq!((answer.status().as_u16(), header(&answer, "cache-control")), (200, "no-store"));
    }
}

#[test]
fn signing_in_from_a_refused_action_leads_back_to_its_page() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let run = format!("/runs/{}", server.admin().schedule(""));
    let form_page = format!("{}/agents", server.url);
    for (action, referrer, page) in [
        (&*format!("{run}/cancel"), "", &*run),
        (&format!("{run}/rerun"), "", &run),
        ("/new", "", "/new"),
        ("/new", &form_page, "/agents"),
    ] {
        let refusal = ask(&server, action, &[("referer", referrer)], "csrf=old").into_body();
        let link = refusal.split_once("href=\"/login?").unwrap().1.split('"').next().unwrap();
        let signed_in = ask(&server, "/login", &[], &format!("token={ADMIN}&{link}"));
        assert_eq!(header(&signed_in, "location"), page);
    }
}

#[test]
fn a_button_that_is_pressed_twice_acts_once() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let (session, done) = (Session::begin(&server, ADMIN, ""), result(1, 1, Status::Done));
    server.admin().push(&done).text();
    let twice = |path: String| {
        let press = || header(&session.press(&server, &path), "location").to_owned();
        std::thread::scope(|scope| {
            [scope.spawn(press), scope.spawn(press)].map(|it| it.join().unwrap())
        })
    };
    let [queued, again] = twice(format!("/runs/{}/rerun", done.id));
    assert!(queued.starts_with("/runs/") && queued == again, "{queued} and {again}");
    assert_eq!(twice(format!("{queued}/cancel")), [&*queued; 2]);
    assert_ne!(twice(format!("/runs/{}/rerun", done.id))[0], queued);
}
