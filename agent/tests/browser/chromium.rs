//! A headless Chromium, driven over WebDriver.

use crate::support::{Running, eventually};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub struct Browser {
    session: String,
    origin: String,
    _driver: Running,
    profile: tempfile::TempDir,
}

fn call(url: &str, body: Value) -> Result<Value, String> {
    let request = ureq::post(url).config().http_status_as_error(false).build();
    let mut response = request.send_json(body).map_err(|error| error.to_string())?;
    let answer: Value = response.body_mut().read_json().map_err(|error| error.to_string())?;
    let value = answer["value"].clone();
    if response.status().is_success() { Ok(value) } else { Err(value["message"].to_string()) }
}

impl Browser {
    /// For the server at `origin`.
    pub fn start(origin: &str, scripts: bool) -> Self {
        let driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn();
        let mut driver = Running(driver.expect("install chromium and chromium-driver"));
        let mut lines = BufReader::new(driver.0.stdout.as_mut().unwrap()).lines();
        let port = eventually("chromedriver's port", || {
            let line = lines.next().expect("chromedriver exited").unwrap();
            Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned())
        });
        let profile = tempfile::tempdir().unwrap();
        let folder = format!("--user-data-dir={}", profile.path().display());
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--window-size=1280,2400",
            &folder,
        ];
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let preferences = json!({
            "profile.managed_default_content_settings.javascript": if scripts { 1 } else { 2 },
            "download.default_directory": profile.path().join("downloads"),
        });
        let wishes = json!({"capabilities": {"alwaysMatch": {
            "goog:chromeOptions": {"args": flags, "prefs": preferences},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
        }}});
        let sessions = format!("http://127.0.0.1:{port}/session");
        let started = call(&sessions, wishes).unwrap();
        let session = format!("{sessions}/{}", started["sessionId"].as_str().unwrap());
        Self { session, origin: origin.into(), _driver: driver, profile }
    }

    #[track_caller]
    pub fn ask(&self, command: &str, body: Value) -> Value {
        call(&format!("{}/{command}", self.session), body).unwrap()
    }

    pub fn open(&self, path: &str) {
        self.ask("url", json!({"url": format!("{}{path}", self.origin)}));
    }

    /// Works with the page's own scripts off, too.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.ask("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    pub fn path(&self) -> String {
        self.evaluate("location.pathname + location.search").as_str().unwrap().into()
    }

    /// The text of everything that matches and can be seen.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let texts = format!("{all}.filter(it => it.checkVisibility()).map(it => it.textContent)");
        serde_json::from_value(self.evaluate(&texts)).unwrap()
    }

    /// The limit only keeps a broken test from hanging.
    #[track_caller]
    fn soon<T>(&self, what: &str, mut attempt: impl FnMut() -> Result<T, String>) -> T {
        let started = Instant::now();
        loop {
            match attempt() {
                Ok(value) => return value,
                Err(problem) if started.elapsed() > Duration::from_secs(90) => {
                    panic!("{what}: {problem}\n{}", self.evaluate("document.body.innerText"))
                }
                Err(_) => std::thread::sleep(Duration::from_millis(100)),
            }
        }
    }

    #[track_caller]
    pub fn sees(&self, selector: &str, text: &str) {
        self.soon(&format!("no `{text}` in {selector}"), || {
            let texts = self.texts(selector);
            texts.iter().any(|it| it.contains(text)).then_some(()).ok_or(format!("{texts:?}"))
        });
    }

    /// Tries again where a live page replaces the element in between.
    #[track_caller]
    fn act(&self, selector: &str, action: &str, body: Value) {
        self.soon(selector, || {
            let query = json!({"using": "css selector", "value": selector});
            let found = call(&format!("{}/element", self.session), query)?;
            let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
            call(&format!("{}/element/{id}/{action}", self.session), body.clone())
        });
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    #[track_caller]
    pub fn fill(&self, name: &str, text: &str) {
        let selector = format!("[name='{name}']");
        self.act(&selector, "clear", json!({}));
        self.act(&selector, "value", json!({"text": text}));
    }

    pub fn upload(&self, file: &std::path::Path) {
        self.act("[type=file]", "value", json!({"text": file}));
    }

    pub fn clipboard(&self) -> String {
        let permission = json!({"descriptor": {"name": "clipboard-read"}, "state": "granted"});
        self.ask("permissions", permission);
        self.evaluate("navigator.clipboard.readText()").as_str().unwrap().into()
    }

    /// Waits for a download whose name ends so, and removes it, so that the next gets its name.
    pub fn download(&self, ending: &str) -> Vec<u8> {
        self.soon(ending, || {
            let files = std::fs::read_dir(self.profile.path().join("downloads"));
            let mut paths = files.into_iter().flatten().flatten().map(|file| file.path());
            let path = paths.find(|path| path.to_string_lossy().ends_with(ending));
            let path = path.ok_or("not downloaded")?;
            let bytes = std::fs::read(&path).ok().filter(|it| !it.is_empty()).ok_or("empty")?;
            std::fs::remove_file(path).map(|()| bytes).map_err(|error| error.to_string())
        })
    }

    /// No page has logged an error, or asked any other server for anything.
    #[track_caller]
    pub fn was_quiet(&self) {
        let log =
            |kind: &str| self.ask("se/log", json!({"type": kind})).as_array().unwrap().clone();
        let mut errors = log("browser");
        errors.retain(|entry| entry["level"] == "SEVERE");
        assert_eq!(errors, Vec::<Value>::new());

        let requests = log("performance").into_iter().filter_map(|entry| {
            let event: Value = serde_json::from_str(entry["message"].as_str()?).ok()?;
            let parameters = &event["message"]["params"];
            let is_from_us = parameters["documentURL"].as_str()?.starts_with(&self.origin);
            Some(parameters["request"]["url"].as_str().filter(|_| is_from_us)?.to_owned())
        });
        let (ours, others): (Vec<_>, Vec<_>) = requests.partition(|url| {
            [&format!("{}/", self.origin), "data:", "blob:"].iter().any(|it| url.starts_with(it))
        });
        assert!(!ours.is_empty(), "the log of requests is empty");
        assert_eq!(others, Vec::<String>::new());
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = ureq::delete(&self.session).call();
    }
}
