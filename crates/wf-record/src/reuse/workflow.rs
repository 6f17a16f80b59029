//! A workflow whose agents work on a project, in a form that can be both written as JavaScript and run by the oracle.
//!
//! A file has one writer, and only calls that wait for the writer read it, so the outcome does not depend on timing.

use std::fmt::Write;

/// What an agent does with its tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    NoTools,
    Reads,
    Greps,
    /// Reads a file through the shell.
    Cats,
    RunsProgram,
    /// Runs a program, and the script declares what that reads.
    Declares,
    Writes,
    /// Runs a program that writes a file.
    Builds,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Options {
    Plain,
    Schema,
    OtherSchema,
    Haiku,
    /// The agent type that the project defines.
    Reviewer,
}

/// What a call looks at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Sources,
    /// A file that git is told to ignore.
    Ignored,
    /// What the site with this id writes.
    OutputOf(usize),
}

/// One `agent()` in the script.
#[derive(Debug, Clone)]
pub struct Site {
    pub id: usize,
    pub kind: Kind,
    pub input: Input,
    pub options: Options,
    pub wording: usize,
    /// Whether its prompt holds the value before it.
    pub quotes: bool,
    /// Whether its prompt is as long as real ones are.
    pub is_long: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Its sites, one after the other, for the first item.
    Once,
    /// Its sites for each item, in `parallel()`.
    Parallel,
    Pipeline,
    /// Its sites for each item, one item after the other.
    Loop,
}

#[derive(Debug, Clone)]
pub struct Stage {
    pub shape: Shape,
    pub sites: Vec<Site>,
}

/// Each stage waits for the one before it.
#[derive(Debug, Clone)]
pub struct Workflow {
    pub stages: Vec<Stage>,
    pub items: Vec<char>,
}

pub const FIRST_ITEM: char = 'a';
const RULE: &str = " Keep to the house style.";
const RULES_IN_A_LONG_PROMPT: usize = 480;

impl Kind {
    pub fn writes(self) -> bool {
        matches!(self, Self::Writes | Self::Builds)
    }
}

impl Options {
    /// The schema, as JSON.
    pub fn schema(self) -> Option<&'static str> {
        match self {
            Self::Schema => Some(r#"{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}"#),
            Self::OtherSchema => Some(
                r#"{"type":"object","properties":{"text":{"type":"string"},"ok":{"type":"boolean"}},"required":["text","ok"]}"#,
            ),
            Self::Plain | Self::Haiku | Self::Reviewer => None,
        }
    }
}

impl Site {
    pub fn label(&self, item: &str) -> String {
        format!("s{}:{item}", self.id)
    }

    /// What the prompts of one call begin with.
    pub fn tag(&self, item: &str) -> String {
        format!("Task {} on {item}:", self.id)
    }

    pub fn input_file(&self, item: &str) -> String {
        match self.input {
            Input::Sources => format!("src/{item}.txt"),
            Input::Ignored => "local.env".into(),
            Input::OutputOf(id) => format!("out/s{id}/{item}.txt"),
        }
    }

    /// The word that it greps for, and the folder that it looks in.
    pub fn search(&self) -> (&'static str, String) {
        match self.input {
            Input::Sources | Input::Ignored => ("TODO", "src".into()),
            Input::OutputOf(id) => ("w-", format!("out/s{id}")),
        }
    }

    pub fn output_file(&self, item: &str) -> String {
        format!("out/s{}/{item}.txt", self.id)
    }

    /// The prompt, given the value before the call as the script shows it.
    pub fn prompt(&self, item: &str, before: &str) -> String {
        self.prompt_with(item, before, &RULE.repeat(RULES_IN_A_LONG_PROMPT))
    }

    fn prompt_with(&self, item: &str, before: &str, rules: &str) -> String {
        let (input, output) = (self.input_file(item), self.output_file(item));
        let (word, folder) = self.search();
        let tasks = match self.kind {
            Kind::NoTools => "think".into(),
            Kind::Reads => format!("[read {input}]"),
            Kind::Greps => format!("[grep -s {word} {folder}]"),
            Kind::Cats => format!("[run cat {input}]"),
            Kind::RunsProgram | Kind::Declares => format!("[run sh tools/check.sh {input}]"),
            Kind::Writes => format!("[read {input}] [write {output}]"),
            Kind::Builds => format!("[run sh tools/build.sh {input} {output}]"),
        };
        let mut prompt = format!("{} {tasks}, take {}.", self.tag(item), self.wording);
        if self.quotes {
            prompt += &format!(" Given {before}.");
        }
        if self.is_long {
            prompt += rules;
        }
        prompt
    }

    /// A function of the value before it and the item.
    fn javascript(&self) -> String {
        const ITEM: &str = "${item}";
        let mut options = format!("label: `{}`", self.label(ITEM));
        match self.options {
            Options::Haiku => options += ", model: 'haiku'",
            Options::Reviewer => options += ", agentType: 'reviewer'",
            other => options.extend(other.schema().map(|schema| format!(", schema: {schema}"))),
        }
        if self.kind == Kind::Declares {
            options += &format!(", reads: [`{}`, 'lib.txt', 'tools/check.sh']", self.input_file(ITEM));
        }
        format!("(v, item) => agent(`{}`, {{ {options} }})", self.prompt_with(ITEM, "${show(v)}", "${RULES}"))
    }
}

impl Workflow {
    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        self.stages.iter().flat_map(|stage| &stage.sites)
    }

    /// The script. It returns the value of each stage. A lane ends at its first `null`, as in `pipeline()`.
    pub fn javascript(&self) -> String {
        let mut script = format!(
            "export const meta = {{ name: 'work', description: 'Generated' }}\n\
             const RULES = '{RULE}'.repeat({RULES_IN_A_LONG_PROMPT})\n\
             const show = v => [v].flat().map(one => one?.text ?? one ?? 'nothing').join(' ')\n\
             const lane = async (v, item, steps) => {{\n  \
               for (const step of steps) if ((v = await step(v, item)) === null) break\n  \
               return v\n\
             }}\n\
             const all = []\n\
             let v = 'the start', steps\n"
        );
        for stage in &self.stages {
            let steps: String = stage.sites.iter().map(|site| format!("  {},\n", site.javascript())).collect();
            let value = match stage.shape {
                Shape::Once => &format!("await lane(v, '{FIRST_ITEM}', steps)"),
                Shape::Parallel => "await parallel(args.items.map(item => () => lane(v, item, steps)))",
                Shape::Pipeline => "await pipeline(args.items, (_, item) => steps[0](v, item), ...steps.slice(1))",
                Shape::Loop => {
                    "await (async done => { for (const item of args.items) done.push(await lane(v, item, steps)); \
                     return done })([])"
                }
            };
            write!(script, "steps = [\n{steps}]\nv = {value}\nall.push(v)\n").expect("a string takes any text");
        }
        script + "return all\n"
    }
}
