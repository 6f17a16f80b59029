//! The report in headless Chromium: `npm ci && cargo test --test cli report_in_browser -- --ignored`.
//!
//! This writes the pages. The tests are in `tests/browser`.

use std::process::Command;

use crate::report::{with_a_served_call, with_a_written_file};
use crate::support::{NEWEST, Scene};

#[test]
#[ignore = "needs chromium and npm ci"]
fn the_pages_pass_the_browser_tests() {
    let pages = tempfile::tempdir().unwrap();
    let write = |name: &str, scene: Scene| {
        scene.json(&["report", "-o", pages.path().join(format!("{name}.html")).to_str().unwrap()]);
    };
    for (case, launches) in [("markup-in-text", 2), ("timed-resume", 3), ("trailing-space", 1), ("wide-fan-out", 2)] {
        write(case, Scene::after(case, NEWEST, launches));
    }
    write("served", with_a_served_call());
    let stale = with_a_written_file();
    std::fs::remove_file(stale.project().join("out")).unwrap();
    write("stale", stale);

    let mut node = Command::new("node");
    node.args(["--test", "tests/browser/report.test.js"]).current_dir(env!("CARGO_MANIFEST_DIR"));
    assert!(node.env("WFX_PAGES", pages.path()).status().expect("node is on the PATH").success());
}
