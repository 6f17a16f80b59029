//! Holds the choice of models to what the client sent to the mock API.

use wf_core::files::{Places, Store};
use wf_core::models::{Chooser, ModelEnvironment, Models, same_model};
use wf_core::usage::Region;
use wf_core::{ClientVersion, History, Options, Run};
use wf_record::{Case, corpus_folder};

use crate::support::{Scene, corpus, utf16};

fn store(scene: &Scene) -> Store {
    Store::new(scene.config_dir(), scene.project())
}

fn environment(variables: &[(&str, &str)]) -> ModelEnvironment {
    ModelEnvironment::new(|name| variables.iter().find(|(set, _)| *set == name).map(|(_, value)| (*value).into()))
}

fn models(scene: &Scene, variables: &[(&str, &str)]) -> Models {
    Models::read(&Places::here(&store(scene)), &environment(variables), ClientVersion::NEWEST_TESTED)
}

fn latest_run(scene: &Scene) -> Run {
    let store = store(scene);
    Run::open(store.find(&scene.run_id().parse().unwrap(), None).unwrap(), &store).unwrap()
}

#[test]
fn each_call_gets_the_model_that_the_client_gave_it() {
    let case = Case::read(&corpus_folder().join("cases/model-choice.toml")).unwrap();
    for release in ["2.1.207", "2.1.358"] {
        for (step, launch) in (1..).zip(&case.launches) {
            let scene = Scene::after("model-choice", release, step);
            let (run, seen) = (latest_run(&scene), corpus().step("model-choice", release, step).unwrap().observed);
            let environment = ModelEnvironment::new(|name| launch.env.get(name).cloned());
            let models = Models::read(&run.places, &environment, release.parse().unwrap());
            let history = History::new(&run, Default::default());
            assert!(seen.calls.len() > 5 && history.last().trace.calls.len() == seen.calls.len());
            for (call, seen) in history.last().trace.calls.iter().zip(&seen.calls) {
                let (ours, theirs) = (models.resolve(&call.options).id, &seen.paid.as_ref().unwrap().model);
                assert!(same_model(&ours, theirs), "{release}, step {step}, {}: {ours}, not {theirs}", call.label);
            }
        }
    }
}

#[test]
fn a_resume_inherits_the_model_that_its_session_is_on_now() {
    let scene = Scene::after("model-choice", "2.1.358", 2);
    let inherited = |models: ModelEnvironment| {
        let run = latest_run(&scene);
        let history = History::new(&run, wf_core::history::Settings { models, ..Default::default() });
        Models::for_resume(&history, ClientVersion::NEWEST_TESTED).resolve(&Options::default()).id.to_string()
    };
    scene.write(".claude/settings.json", r#"{"model":"sonnet"}"#);
    assert_eq!(inherited(environment(&[])), "claude-opus-4-8");
    let mut fable = environment(&[("ANTHROPIC_MODEL", "fable")]);
    assert_eq!(inherited(fable.clone()), "claude-fable-5-2");
    fable.conversation = Some(scene.conversation());
    assert_eq!(inherited(fable), "claude-opus-4-8");

    let switch = |typed: &str| {
        let content = format!("<command-name>/model</command-name>\n<command-args>{typed}</command-args>");
        let row = serde_json::json!({ "type": "user", "message": { "content": content } });
        let long_row = serde_json::json!({ "type": "user", "message": { "content": "x".repeat(300_000) } });
        scene.write(scene.conversation(), format!("{}{row}\n{long_row}\n", scene.read(scene.conversation())));
        inherited(environment(&[]))
    };
    assert_eq!(switch("haiku"), "claude-haiku-5-5");
    assert_eq!(switch(""), "claude-sonnet-5-6");
}

#[test]
fn a_cloud_has_older_aliases_and_regional_endpoints() {
    let scene = Scene::empty();
    let sonnet = |variables: &[(&str, &str)]| {
        let model = models(&scene, variables).named("sonnet");
        (model.id.to_string(), model.region, model.is_assumed)
    };
    let (bedrock, vertex) = (("CLAUDE_CODE_USE_BEDROCK", "1"), ("CLAUDE_CODE_USE_VERTEX", "true"));
    let pinned = "global.anthropic.claude-sonnet-5";
    assert_eq!(sonnet(&[("CLAUDE_CODE_USE_BEDROCK", "0")]), ("claude-sonnet-5-6".into(), Region::Global, true));
    assert_eq!(sonnet(&[bedrock]), ("claude-sonnet-4-5".into(), Region::Regional, true));
    assert_eq!(sonnet(&[vertex, ("CLOUD_ML_REGION", "global")]), ("claude-sonnet-4-5".into(), Region::Global, true));
    assert_eq!(sonnet(&[bedrock, ("ANTHROPIC_DEFAULT_SONNET_MODEL", pinned)]), (pinned.into(), Region::Global, false));
}

#[test]
fn settings_and_agent_types_are_read_as_people_save_them() {
    let scene = Scene::empty();
    let scout =
        "---\r\nname: \"scout\"\r\ndescription: Use when: lost\r\nmodel: haiku # cheap\r\n---\r\nmodel: opus\r\n";
    scene.write(".claude/agents/team/any.md", format!("\u{FEFF}{scout}"));
    scene.write(".claude/settings.json", utf16(r#"{"model":"sonnet"}"#, u16::to_le_bytes));
    scene.write(".claude/settings.local.json", r#"{"model":"#);
    let models = models(&scene, &[]);
    let typed = models.resolve(&Options::from_canonical(r#"{"agentType":"scout"}"#));
    assert_eq!((&*typed.id, typed.chosen_by), ("claude-haiku-5-5", Chooser::AgentType));
    assert_eq!(&*models.of_session().id, "claude-sonnet-5-6");
    assert!(models.unreadable_settings()[0].contains("settings.local.json"));
}
