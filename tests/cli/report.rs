//! `wfx report`: what the page holds, what it never holds, and where it may be written.

use std::fs;

use serde_json::{Value, json};
use wf_core::files::served::{Served, ServedRow, Source};
use wf_core::files::transcript::Closing;
use wf_core::{LaunchNumber, RunId};

use crate::mock_client::{Mishap, MockClient};
use crate::support::{NEWEST, Scene};

fn page(scene: &Scene, options: &[&str]) -> String {
    assert_eq!(scene.json(&[&["report", "-o", "page.html"], options].concat())["path"], "page.html");
    scene.read("page.html")
}

/// Of each call's row, for each launch.
fn states(page: &str) -> Vec<Vec<&str>> {
    let launches = page.split("<details class=\"card launch").skip(1);
    launches.map(|it| it.split("class=\"row call ").skip(1).filter_map(|row| row.split(' ').next()).collect()).collect()
}

/// The first word of each row's label.
fn labels(page: &str) -> Vec<String> {
    let rows = page.split_once("class=\"row head").unwrap().1.split("<bdi").skip(1);
    let label =
        |row: &str| row.split(['>']).skip(1).map(|part| part.split('<').next().unwrap()).take(3).collect::<String>();
    rows.map(|row| label(row.split("</bdi>").next().unwrap()).split(' ').next().unwrap().into()).collect()
}

fn data(page: &str) -> Value {
    serde_json::from_str(page.split_once("id=\"data\">").unwrap().1.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn each_launch_shows_each_call_in_its_state() {
    let page = page(&Scene::after("timed-resume", NEWEST, 3), &[]);
    let expected = [
        [vec!["new"; 3], vec!["unfinished"; 3]].concat(),
        [vec!["cached"; 3], vec!["new"; 9]].concat(),
        [vec!["cached"; 6], vec!["paid-again"; 6]].concat(),
    ];
    assert_eq!(states(&page), expected);
    assert_eq!(page.matches("class=\"track timed").count(), 6 + 9 + 6);
}

#[test]
fn rows_follow_lanes_and_not_the_order_made() {
    let page = page(&Scene::after("timed-nested", NEWEST, 1), &[]);
    let labels: Vec<_> = labels(&page).into_iter().take(9).collect();
    let api = ["find:api", "parallel()", "judge:api:speed", "judge:api:safety", "judge:api:style"];
    assert_eq!(labels, [&["pipeline()"][..], &api, &["find:cli", "parallel()", "judge:cli:speed"]].concat());
    assert_eq!(states(&page)[0].iter().filter(|state| **state == "failed").count(), 1);
}

#[test]
fn the_miss_and_the_ledger_are_those_of_the_other_commands() {
    let scene = Scene::after("trailing-space", NEWEST, 2);
    let (page, miss) = (page(&scene, &[]), &scene.json(&["why-miss"])["first_miss"]);
    assert!(page.contains(&format!("prompt changed at byte {}", miss["byte_offset"])));
    assert!(page.contains("<ins>␣</ins>") && page.contains("U+0020 SPACE added"));
    for launch in scene.json(&["cost"])["launches"].as_array().unwrap() {
        assert!(page.contains(&format!("<td>${:.2} ", launch["spent"]["usd"].as_f64().unwrap())));
    }
}

/// A launch whose first call wrote a file, which is still there.
pub fn with_a_written_file() -> Scene {
    let mut client = MockClient::new(NEWEST);
    client.edit("await step('build'); await step('other')");
    client.launch(&[("build", Mishap::WritesAFile)]);
    client.scene.write("out", "built");
    client.scene
}

/// As if the plugin had served call 4 of launch 3 the result of launch 1.
pub fn with_a_served_call() -> Scene {
    let scene = Scene::after("parallel-edit", NEWEST, 3);
    let cost = scene.json(&["cost"]);
    let [payer, served] = [0, 2].map(|launch| cost["launches"][launch]["calls"][3]["agent_id"].as_str().unwrap());
    let [paid, free] = [payer, served].map(|agent| scene.run_folder().join(format!("agent-{agent}.jsonl")));
    scene.edit(free, r#""type":"assistant""#, r#""type":"assistant","answeredWithoutRequest":true,"isUnmetered":true"#);
    let (run, usage) = (RunId::from(&*scene.run_id()), Closing::read(&paid).unwrap().usage);
    let source = Source { run: run.clone(), session: None, launch: LaunchNumber::FIRST, agent: payer.into(), usage };
    scene.write(Served::path(scene.config_dir(), &run), format!("{}\n", json!(ServedRow::new(served.into(), source))));
    scene
}

#[test]
fn a_call_that_wfx_served_is_saved_and_not_paid_again() {
    let scene = with_a_served_call();
    let page = page(&scene, &[]);
    assert_eq!(states(&page)[2], ["cached", "cached", "paid-again", "served", "paid-again", "paid-again"]);
    let saved = scene.json(&["cost"])["total"]["saved_by_wfx"]["usd"].as_f64().unwrap();
    assert!(page.contains("Paid again for 3 finished calls") && page.contains("wfx served 1 call, which saved"));
    assert!(page.contains(&format!("(${saved:.2}).</p>")));
}

#[test]
fn a_result_whose_file_is_gone_is_marked_stale() {
    let scene = with_a_written_file();
    assert!(!page(&scene, &[]).contains("now stale"));

    fs::remove_file(scene.project().join("out")).unwrap();
    let full = page(&scene, &[]);
    assert!(full.contains("1 result is now stale.") && full.contains("stale <b>1</b>"));
    assert!(data(&full)["calls"][0]["summary"].as_str().unwrap().contains("Its result is now stale: "));
    let bare = data(&page(&scene, &["--no-text"]));
    assert!(bare["calls"][0]["summary"].as_str().unwrap().ends_with("Its result is now stale."));
}

#[test]
fn markup_stays_text() {
    let page = page(&Scene::after("markup-in-text", NEWEST, 2), &[]);
    for markup in ["<img", "<svg", "<u>", "<i>markup", "<!--", "\u{1b}"] {
        assert!(!page.contains(markup), "{markup}");
    }
    assert_eq!((page.matches("<script").count(), page.matches("</script").count()), (2, 2));
    assert!(data(&page)["pool"].as_str().unwrap().contains("<script>document.title = 'ran'</script>"));
}

#[test]
fn no_text_leaves_out_all_that_is_made_from_text() {
    let scene = Scene::after("markup-in-text", NEWEST, 2);
    let full = page(&scene, &[]);
    ["PROMPT", "RESULT", "ERROR", "ARG", "PHASE"].iter().for_each(|it| assert!(full.contains(&format!("SECRET-{it}"))));
    let check = |state: &str| {
        let page = page(&scene, &["--no-text"]);
        assert!(!page.contains("SECRET") && !page.contains("v2:"), "{state}");
        assert_eq!(data(&page)["pool"], "", "{state}");
        page
    };
    let bare = check("as recorded");
    assert!(bare.contains(">sum:…</bdi>") && bare.contains(">call 1</bdi>"));
    assert!(bare.contains("prompt changed at byte") && bare.contains("From the args."));

    scene
        .write(scene.journal(), scene.read(scene.journal()) + "{\"type\":\"result\",\"key\":\"SECRET\"}\n\"SECRET\"\n");
    check("with a damaged journal");
    fs::remove_file(scene.record()).unwrap();
    scene.edit("workflow.js", "SECRET-PROMPT <script>", "Edited");
    check("with an edited script and no record");
    fs::remove_file(scene.project().join("workflow.js")).unwrap();
    check("with no script");
}

#[test]
fn no_text_leaves_out_paths_in_labels_and_models() {
    let scene = Scene::after("wide-fan-out", NEWEST, 1);
    let models =
        ["arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/x", "/srv/ann/claude-opus/weights"];
    let transcripts = fs::read_dir(scene.run_folder()).unwrap().map(|entry| entry.unwrap().path());
    for (path, model) in transcripts.filter(|path| path.extension().unwrap() == "jsonl").zip(models.iter().cycle()) {
        scene.write(&path, scene.read(&path).replace("claude-opus-5-6", model));
    }
    for path in [scene.record(), "workflow.js".into()] {
        scene.write(&path, scene.read(&path).replace("review:${file}", "review:/srv/ann/${file}"));
    }
    let private = ["123456789012", "weights", "ann"];
    let shows = |page: &str, word: &str| page.split(|c: char| !c.is_alphanumeric()).any(|part| part == word);
    let (full, bare) = (page(&scene, &[]), page(&scene, &["--no-text"]));
    for word in &private {
        assert!(shows(&full, word) && !shows(&bare, word), "{word}");
    }
    assert!(
        bare.contains(">review:…</bdi>") && bare.contains(">model 1</bdi>") && bare.contains("model 2 has no price")
    );
}

#[test]
fn the_headline_the_filter_and_the_rows_count_the_same_calls_as_paid_again() {
    for (case, launches) in [("rerun-fails", 2), ("stopped-during-rerun", 2), ("timed-resume", 3)] {
        let scene = Scene::after(case, NEWEST, launches);
        let (page, cost) = (page(&scene, &[]), scene.json(&["cost"]));
        let calls: u64 =
            cost["launches"].as_array().unwrap().iter().map(|it| it["calls_paid_again"].as_u64().unwrap()).sum();
        let classes = page.split("class=\"row call ").skip(1).map(|row| row.split('"').next().unwrap());
        assert_eq!(classes.filter(|classes| classes.contains("paid-again")).count() as u64, calls, "{case}");
        assert!(page.contains(&format!("Paid again for {calls} finished")), "{case}");
        assert!(page.contains(&format!("paid again <b>{calls}</b>")), "{case}");
    }
}

#[test]
fn a_call_that_is_paid_again_names_the_launch_that_paid_and_not_one_that_served_it() {
    let scene = Scene::after("parallel-edit", NEWEST, 3);
    let summaries = data(&page(&scene, &[]))["calls"].to_string();
    assert!(summaries.contains("Call 4 of launch 2: cached, paid for in launch 1."), "{summaries}");
    assert!(summaries.contains("Call 4 of launch 3: ran. It had finished in launch 1"), "{summaries}");
}

#[test]
fn only_a_page_is_ever_replaced() {
    let scene = Scene::after("trailing-space", NEWEST, 2);
    let clients_page = scene.session_dir().join("fetched.html");
    scene.write(&clients_page, "<p>Fetched</p>");
    for path in [scene.journal(), scene.record(), scene.conversation(), clients_page, "workflow.js".into()] {
        let before = scene.read(&path);
        let said = scene.text(&["report", "-o", path.to_str().unwrap()]);
        assert!(said.contains("cannot write") && said.ends_with("exit 2"), "{said}");
        assert_eq!(scene.read(&path), before);
    }
    let settings = scene.config_dir().join("settings.json");
    for path in [settings.to_str().unwrap(), ".", "no/such/folder.html"] {
        assert_eq!(scene.output(&["report", "-o", path]).status.code(), Some(2), "{path}");
    }
    assert!(!settings.exists());

    assert_ne!(page(&scene, &[]), page(&scene, &["--no-text"]));
    assert_eq!(fs::read_dir(scene.project()).unwrap().count(), 2, "the script, the page and no draft");
    assert_eq!(scene.output(&["report", "-o", "-", "--no-text"]).stdout, scene.read("page.html").as_bytes());
}

#[test]
fn elsewhere_a_file_that_is_no_page_is_kept() {
    let (scene, elsewhere) = (Scene::after("trailing-space", NEWEST, 2), tempfile::tempdir().unwrap());
    for (name, status) in [("notes.txt", 2), ("old.html", 0)] {
        let path = elsewhere.path().join(name);
        scene.write(&path, "Mine");
        assert_eq!(scene.output(&["report", "-o", path.to_str().unwrap()]).status.code(), Some(status));
        assert_eq!(scene.read(&path) == "Mine", status == 2);
    }
}

#[cfg(unix)]
#[test]
fn a_link_does_not_lead_onto_a_run_file() {
    let scene = Scene::after("trailing-space", NEWEST, 2);
    std::os::unix::fs::symlink(scene.journal(), scene.project().join("link.html")).unwrap();
    assert!(scene.text(&["report", "-o", "link.html"]).contains("among Claude Code's files"));
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_a_new_page() {
    use std::os::unix::fs::PermissionsExt;
    let scene = Scene::after("trailing-space", "2.1.358", 1);
    scene.output(&["report", "-o", "page.html"]);
    assert_eq!(scene.project().join("page.html").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
