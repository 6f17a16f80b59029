//! Writes a script's tree out as JavaScript.

use super::script::{Call, Items, Node, Shape};
use crate::case::Files;

/// Declarations that a script gets if it uses their name.
const LIBRARY: [(&str, &str); 7] = [
    (
        "VERDICT",
        "const VERDICT = { type: 'object', properties: { ok: { type: 'boolean' }, why: { type: 'string' } }, required: ['ok', 'why'] }",
    ),
    (
        "FINDINGS",
        "const FINDINGS = { type: 'object', properties: { found: { type: 'array', items: { type: 'string' } } }, required: ['found'] }",
    ),
    ("show(", "const show = value => JSON.stringify(value ?? null)"),
    ("seen.", "const seen = []"),
    ("need(", "const need = value => { if (value === null) throw new Error('no answer'); return value }"),
    ("sleep(", "const sleep = ms => new Promise(resolve => setTimeout(resolve, ms))"),
    (
        "isEven(",
        "const isEven = value => [...JSON.stringify(value ?? null)].reduce((sum, c) => sum + c.charCodeAt(0), 0) % 2 === 0",
    ),
];

/// The script's text, and the child workflows that it calls.
pub fn render(root: &Node) -> (String, Files) {
    let mut file = File::default();
    let body = file.node(root);
    (file.text("fuzz", "let v = null, at = ''", &body), file.children)
}

/// What the prompts of a call begin with, and nothing else holds.
pub fn tag(id: usize) -> String {
    format!("Task {id}:")
}

#[derive(Default)]
struct File {
    helpers: Vec<String>,
    children: Files,
    /// Workflows nest only one level deep.
    is_child: bool,
}

impl File {
    fn text(&self, name: &str, start: &str, body: &str) -> String {
        let code = format!("{}{start}\nreturn {body}\n", self.helpers.concat());
        let library = LIBRARY.iter().filter(|(name, _)| code.contains(name)).map(|(_, line)| format!("{line}\n"));
        format!(
            "export const meta = {{ name: '{name}', description: 'Generated' }}\n{}{code}",
            library.collect::<String>()
        )
    }

    /// An expression for the promise of the node's value.
    fn promise(&mut self, node: &Node) -> String {
        match node {
            Node::Call(Call { id, quote, options, label }) => {
                format!("agent(`{} do${{at}}.{quote}`, {{ label: `{label}{id}${{at}}`{options} }})", tag(*id))
            }
            Node::Sleep(ms) => format!("sleep({ms})"),
            Node::Group(shape, nodes) => self.group(*shape, nodes),
        }
    }

    /// An expression for the node's value.
    fn node(&mut self, node: &Node) -> String {
        format!("await {}", self.promise(node))
    }

    fn sequence(&mut self, nodes: &[Node]) -> String {
        match nodes {
            [] => "Promise.resolve(v)".to_owned(),
            [node] => self.promise(node),
            _ => format!("(async v => {{{}\nreturn v }})(v)", self.each(nodes, "\nv = await ", "")),
        }
    }

    fn each(&mut self, nodes: &[Node], before: &str, after: &str) -> String {
        nodes.iter().map(|node| format!("{before}{}{after}", self.promise(node))).collect()
    }

    fn group(&mut self, shape: Shape, nodes: &[Node]) -> String {
        let (first, rest) = nodes.split_at(nodes.len().min(1));
        match shape {
            Shape::Parallel => format!("parallel([{}])", self.each(nodes, "\n() => ", ",")),
            Shape::Pipeline(items) => {
                let stages = self.each(nodes, "\n(v, item) => (at => ", ")(`${at}/${item}`),");
                format!("pipeline({},{stages})", list(items))
            }
            Shape::FanOut(items) => {
                format!(
                    "parallel({}.map(item => `${{at}}/${{item}}`).map(at => () =>\n{}))",
                    list(items),
                    self.sequence(nodes)
                )
            }
            Shape::Loop(items) => format!(
                "(async (v, base) => {{ for (const item of {}) {{ const at = `${{base}}/${{item}}`\nv = await {} }}\nreturn v }})(v, at)",
                list(items),
                self.sequence(nodes)
            ),
            Shape::Twins => format!("parallel([1, 2].map(() => () =>\n{}))", self.sequence(nodes)),
            Shape::All => format!("Promise.all([{}])", self.each(nodes, "\n", ",")),
            Shape::AllSettled => {
                format!("Promise.allSettled([{}]).then(all => all.map(one => one.value))", self.each(nodes, "\n", ","))
            }
            Shape::Race if !nodes.is_empty() => format!("Promise.race([{}])", self.each(nodes, "\n", ",")),
            Shape::Any if !nodes.is_empty() => format!("Promise.any([{}])", self.each(nodes, "\n", ",")),
            Shape::Finally => format!("{}\n.finally(() => {})", self.sequence(first), self.sequence(rest)),
            Shape::Retry => format!(
                "(async () => {{ for (let tries = 0; tries < 2; tries++) {{ const got = await {}\nif (got !== null) return got }}\nreturn null }})()",
                self.sequence(nodes)
            ),
            Shape::Pool => format!(
                "(async (jobs, done) => {{ await Promise.all([1, 2].map(async () => {{ for (let job; job = jobs.shift();) done.push(await job()) }}))\nreturn done }})([{}], [])",
                self.each(nodes, "\n() => ", ",")
            ),
            Shape::Stream => format!(
                "(async v => {{ for await (v of (async function* () {{{} }})());\nreturn v }})(v)",
                self.each(nodes, "\nyield ", ";")
            ),
            Shape::Then => self.sequence(first) + &self.each(rest, "\n.then(v => ", ")"),
            Shape::Try => format!(
                "(async () => {{ try {{ return need(await {}) }}\ncatch {{ return await {} }} }})()",
                self.sequence(first),
                self.sequence(rest)
            ),
            Shape::Catch => {
                format!("{}.then(v => need(v))\n.catch(() => {})", self.sequence(first), self.sequence(rest))
            }
            Shape::Required => format!("{}.then(v => need(v))", self.sequence(nodes)),
            Shape::Branch => format!("{}\n.then(v => isEven(v) ? {} : v)", self.sequence(first), self.sequence(rest)),
            Shape::Background => format!(
                "(async () => {{ const early = {}.catch(() => null)\nreturn [await {}, await early] }})()",
                self.sequence(first),
                self.sequence(rest)
            ),
            Shape::AfterShared => format!(
                "(shared => parallel([{}]))(\n{}.catch(() => null))",
                self.each(rest, "\nasync () => { const v = await shared; return ", " },"),
                self.sequence(first)
            ),
            Shape::Helper => {
                let body = self.each(nodes, "\nv = await ", "");
                let name = format!("helper{}", self.helpers.len());
                self.helpers.push(format!("async function {name}(v, at) {{{body}\nreturn v }}\n"));
                format!("{name}(v, at)")
            }
            Shape::Share => format!("{}.then(v => {{ seen.push(show(v)); return v }})", self.sequence(nodes)),
            Shape::Limited => {
                format!(
                    "(queue => parallel([{}]))(Promise.resolve())",
                    self.each(nodes, "\n() => queue = queue.then(() => ", "),")
                )
            }
            Shape::Child | Shape::SavedChild if !self.is_child => {
                let mut child = Self { is_child: true, ..Self::default() };
                let body = format!("await {}", child.sequence(nodes));
                let name = format!("child{}", self.children.len());
                let (path, reference) = match shape {
                    Shape::Child => (format!("{name}.js"), format!("{{ scriptPath: '{name}.js' }}")),
                    _ => (format!(".claude/workflows/{name}.js"), format!("'{name}'")),
                };
                self.children.insert(path, child.text(&name, "let { v, at } = args", &body));
                format!("workflow({reference}, {{ ...args, v, at }})")
            }
            Shape::Sequence | Shape::Race | Shape::Any | Shape::Child | Shape::SavedChild => self.sequence(nodes),
        }
    }
}

fn list(items: Items) -> &'static str {
    match items {
        Items::Two => "['a', 'b']",
        Items::Three => "['a', 'b', 'c']",
        Items::FromArgs => "args.items",
        Items::Empty => "[]",
    }
}
