//! Which calls are served, and which run again.

use super::{RELEASES, assert_says, case, paid, record};
use crate::support::NEWEST;

const AUDIT: &str = "
const LIST = { type: 'object', required: ['findings'], properties: { findings: { type: 'array', items: { type: 'string' } } } }
const files = Array.from({ length: args.files }, (_, n) => `src/${n}.txt`)
const found = await parallel(files.map(file => () => agent(`Find in [read ${file}]`, { label: `find:${file}`, schema: LIST })))
const { findings } = await agent(`Dedupe ${JSON.stringify(found)}`, { label: 'dedupe', schema: LIST })
const verdicts = await parallel(findings.map((finding, n) => () =>
  agent(`Verify ${finding} [read src/${n % 20}.txt] [grep bug src/${n % 20}.txt]`, { label: `verify:${finding}` })))
return await agent(`Report on ${files.length} files: ${verdicts}`, { label: 'report' })";

/// The first call changes at every launch, so the client serves none of those after it.
fn after_a_live_call(calls: &str) -> String {
    format!("await agent(`Begin ${{args.n}}`, {{ label: 'begin' }})\n{calls}")
}

const WORKS: &str = "[[agent]]\nworks = true\n";

#[test]
#[ignore = "runs a real client"]
fn two_more_files_in_an_audit_of_67_calls_pay_for_4() {
    let findings: Vec<String> = (0..45).map(|n| format!("f{n}")).collect();
    let steps = format!(
        "[[agent]]\nmatch = 'Dedupe'\nreply = {{ findings = {findings:?} }}\n{WORKS}
         [[step]]\nargs = '{{\"files\": 20}}'\nbefore = 'mkdir src; for n in $(seq 0 19); do echo \"bug $n\" > src/$n.txt; done'
         [[step]]\nargs = '{{\"files\": 22}}'\nfiles = {{ 'src/20.txt' = 'bug 20', 'src/21.txt' = 'bug 21' }}"
    );
    for release in RELEASES {
        let launches = record(&case(AUDIT, &steps), release);
        assert_eq!(paid(&launches[0]).len(), 67);
        assert_eq!(launches[1].calls.iter().filter(|call| !call.cached).count(), 49, "{release}");
        assert_eq!(paid(&launches[1]), ["find:src/20.txt", "find:src/21.txt", "dedupe", "report"], "{release}");
        assert_says(&launches[1].told, "Served 45 calls from earlier results, which saved $");
    }
}

#[test]
#[ignore = "runs a real client"]
fn one_failure_among_100_agents_that_run_a_program_and_write_a_file_pays_for_1() {
    let script = "return await parallel(Array.from({ length: 100 }, (_, n) => () =>
        agent(`Build item ${n}. [run sh build.sh] [write out/${n}.txt]`, { label: `build:${n}` })))";
    let steps = format!(
        "files = {{ 'build.sh' = 'echo built' }}\n{WORKS}
         [[step]]\nagent = [{{ match = 'item 3.', fail = 'api-error' }}]
         [[step]]\nedit = [['return await', 'return /* again */ await']]"
    );
    for release in RELEASES {
        let launches = record(&case(script, &steps), release);
        assert_says(&launches[0].told, "1 call failed (build:3)");
        assert_eq!(paid(&launches[1]), ["build:3"], "{release}");
    }
}

#[test]
#[ignore = "runs a real client"]
fn another_schema_or_model_a_changed_file_and_a_missing_output_each_run_again() {
    let script = after_a_live_call(
        "const object = name => ({ type: 'object', properties: { [name]: { type: 'string' } } })
         return await parallel([
           () => agent('Same [read same.txt]', { label: 'same' }),
           () => agent('Shape', { label: 'schema', schema: object('one') }),
           () => agent('Think', { label: 'model', model: 'haiku' }),
           () => agent('Read [read input.txt]', { label: 'file' }),
           () => agent('Write [write output.txt]', { label: 'output' }),
         ])",
    );
    let steps = format!(
        "files = {{ 'same.txt' = 'same', 'input.txt' = 'old' }}\n{WORKS}
         [[step]]\nargs = '{{\"n\": 1}}'
         [[step]]\nargs = '{{\"n\": 2}}'\nedit = [[\"object('one')\", \"object('two')\"]]
         [[step]]\nargs = '{{\"n\": 3}}'\nedit = [['haiku', 'sonnet']]
         [[step]]\nargs = '{{\"n\": 4}}'\nfiles = {{ 'input.txt' = 'new' }}
         [[step]]\nargs = '{{\"n\": 5}}'\ndelete = ['output.txt']
         [[step]]\nargs = '{{\"n\": 6}}'\nenv = {{ ANTHROPIC_MODEL = 'claude-haiku-4-5' }}"
    );
    for release in RELEASES {
        let launches = record(&case(&script, &steps), release);
        for (launch, label) in launches[1..].iter().zip(["schema", "model", "file", "output"]) {
            assert_eq!(paid(launch), ["begin", label], "{release}");
        }
        assert_says(&launches[3].told, "file: it read input.txt, which has changed");
        assert_eq!(paid(&launches[5]), ["begin", "same", "schema", "file", "output"], "{release}");
    }
}

#[test]
#[ignore = "runs a real client"]
fn only_read_only_commands_are_repeated_and_a_folder_change_stays_out_of_the_session() {
    let script = after_a_live_call(
        "return await parallel([
           () => agent('[grep kept notes]', { label: 'same output' }),
           () => agent('[grep new notes]', { label: 'other output' }),
           () => agent('[run cd notes && cat a.txt]', { label: 'in a folder' }),
           () => agent('[run sh count.sh]', { label: 'program' }),
         ]).then(() => agent(`Where ${args.n}`, { label: 'where' }))",
    );
    let steps = format!(
        "files = {{ 'notes/a.txt' = 'kept', 'count.sh' = 'echo ran >> ../count' }}
         [[agent]]\nmatch = 'Where'\ntools = [{{ name = 'Bash', input = {{ command = 'pwd > ../where' }} }}]\n{WORKS}
         [[step]]\nargs = '{{\"n\": 1}}'
         [[step]]\nargs = '{{\"n\": 2}}'\nfiles = {{ 'notes/b.txt' = 'new' }}\nafter = 'cat ../count; basename $(cat ../where)'"
    );
    let resumed = record(&case(&script, &steps), NEWEST).remove(1);
    assert_eq!(paid(&resumed), ["begin", "other output", "in a folder", "program", "where"]);
    assert_eq!(resumed.after_output.unwrap(), "ran\nran\nproject\n");
}

#[test]
#[ignore = "runs a real client"]
fn what_a_live_call_writes_runs_its_readers_again_and_no_others() {
    let script = "await agent(`Draft ${args.n} [write draft.txt]`, { label: 'draft' })
        return await parallel([
          () => agent('Review [read draft.txt]', { label: 'review' }),
          () => agent('Survey [read other.txt]', { label: 'survey' }),
        ])";
    let steps = format!(
        "files = {{ 'other.txt' = 'x' }}\n{WORKS}[[step]]\nargs = '{{\"n\": 1}}'\n[[step]]\nargs = '{{\"n\": 2}}'"
    );
    assert_eq!(paid(&record(&case(script, &steps), NEWEST)[1]), ["draft", "review"]);
}

#[test]
#[ignore = "runs a real client"]
fn identical_calls_each_keep_their_own_result_byte_for_byte() {
    let script = after_a_live_call(
        "const votes = []
         for (let n = 0; n < args.n + 1; n++) votes.push(await agent('Vote', { label: 'vote' }))
         return [votes, await agent('Edges', { label: 'edges' })]",
    );
    let steps = "[[agent]]\nmatch = 'Edges'\nreply = \" a\\r\\n\\u2028b \"\n[[agent]]\nvary = true
                 [[step]]\nargs = '{\"n\": 1}'\n[[step]]\nargs = '{\"n\": 2}'\n[[step]]\nargs = '{\"n\": 2, \"m\": 0}'
                 edit = [['Begin', 'Start']]";
    let launches = record(&case(&script, steps), NEWEST);
    assert_eq!(paid(&launches[1]), ["begin", "vote"]);
    let (first, second) = (&launches[0].result, &launches[1].result);
    assert_eq!(second[0].as_array().unwrap()[..2], first[0].as_array().unwrap()[..]);
    assert_ne!(second[0][2], second[0][0]);
    assert_eq!(second[1], first[1]);
    assert_eq!((paid(&launches[2]), &launches[2].result), (vec!["begin"], second));
}

const FAN_OUT: &str = "return await parallel(args.map(name => () => agent(`Audit [read ${name}]`, { label: name })))";
const THREE_FILES: &str = "files = { a = '1', b = '2', c = '3' }\n[[agent]]\nworks = true\n";

#[test]
#[ignore = "runs a real client"]
fn a_resume_works_in_another_session_after_an_upgrade_and_of_a_run_made_without_the_plugin() {
    let steps = format!(
        "{THREE_FILES}[[step]]\nargs = '[\"a\", \"b\"]'\nclient = '2.1.296'\nno_plugin = true
         [[step]]\nargs = '[\"a\", \"b\"]'
         [[step]]\nargs = '{{\"$resume\": {{\"$append\": [\"c\"]}}}}'\nnew_session = true
         [[step]]\nargs = '[\"b\", \"c\", \"a\"]'\nnew_session = true\nbefore = 'rm -r \"$CLAUDE_CONFIG_DIR/wfx/live/progress\"'"
    );
    // The two releases have different default models.
    let pinned = FAN_OUT.replace("label: name", "label: name, model: 'claude-haiku-4-5'");
    let launches = record(&case(&pinned, &steps), NEWEST);
    assert_eq!((paid(&launches[1]), &launches[1].result), (vec![], &launches[0].result));
    assert_eq!(paid(&launches[2]), ["c"]);
    assert_says(&launches[2].told, &format!("so it goes on as {}", launches[2].run_id));
    assert_eq!(paid(&launches[3]), [""; 0]);
}

#[test]
#[ignore = "runs a real client"]
fn a_fresh_launch_draws_on_earlier_runs_only_if_the_settings_say_so() {
    let all = "args = '[\"a\", \"b\", \"c\"]'";
    let steps = format!(
        "{THREE_FILES}[[step]]\n{all}
         [[step]]\n{all}\nresume = false
         [[step]]\n{all}\nresume = false\nnew_session = true\nfiles = {{ '.claude/wfx.toml' = 'reuse = \"always\"', b = 'new' }}
         [[step]]\nargs = '[\"c\", \"b\"]'\nfiles = {{ '.claude/wfx.toml' = \"reuse = 'never'\\nmax_repaid_usd = 100\" }}"
    );
    let launches = record(&case(FAN_OUT, &steps), NEWEST);
    assert_eq!(paid(&launches[1]), ["a", "b", "c"]);
    assert_eq!(paid(&launches[2]), ["b"]);
    assert_eq!(paid(&launches[3]), ["c", "b"]);
}

#[test]
#[ignore = "runs a real client"]
fn with_its_notes_deleted_a_served_result_is_still_held_to_what_its_agent_read() {
    let steps = format!(
        "{THREE_FILES}[[step]]\nargs = '[\"a\", \"b\"]'\n[[step]]\nargs = '[\"b\", \"a\"]'
         [[step]]\nargs = '[\"c\", \"a\", \"b\"]'\nfiles = {{ a = 'new' }}\nbefore = 'rm -r \"$CLAUDE_CONFIG_DIR/wfx\"'"
    );
    let launches = record(&case(FAN_OUT, &steps), NEWEST);
    assert_eq!(paid(&launches[1]), [""; 0]);
    assert_eq!(paid(&launches[2]), ["c", "a"]);
}
