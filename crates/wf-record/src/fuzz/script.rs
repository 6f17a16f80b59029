//! Random workflow scripts, as trees that can be edited and shrunk.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// An expression that awaits its work. `v` holds the value before it, and `at` the items that it runs for.
#[derive(Debug, Clone)]
pub enum Node {
    Call(Call),
    Sleep(u64),
    Group(Shape, Vec<Node>),
}

#[derive(Debug, Clone)]
pub struct Call {
    /// Names the call in labels, prompts and the mock's rules.
    pub id: usize,
    /// What the prompt ends in, as the inside of a template literal.
    pub quote: String,
    pub options: &'static str,
    pub label: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Sequence,
    Parallel,
    /// Its nodes are the stages.
    Pipeline(Items),
    /// A sequence for each item, in `parallel()`.
    FanOut(Items),
    /// A sequence for each item, one after the other.
    Loop(Items),
    /// The same sequence twice in `parallel()`, prompts and labels alike.
    Twins,
    All,
    AllSettled,
    Race,
    Any,
    /// The rest runs in the first node's `.finally`.
    Finally,
    /// A sequence that is tried once more if it gives `null`.
    Retry,
    /// Two workers take the nodes from a list.
    Pool,
    /// An async generator yields each node's value to a `for await`.
    Stream,
    /// A sequence chained with `.then`.
    Then,
    /// The rest runs if the first node throws or gives `null`, by `try`.
    Try,
    /// The same, by `.catch`.
    Catch,
    /// A sequence that throws if it gives `null`.
    Required,
    /// The first node's value decides whether the rest runs.
    Branch,
    /// The first node is started, and awaited after the rest.
    Background,
    /// The rest are slots that all wait for the first node.
    AfterShared,
    /// A sequence in a function declared at the top of the script.
    Helper,
    /// A sequence whose value joins the shared list.
    Share,
    /// Slots that take turns through a hand-written queue.
    Limited,
    /// A sequence in a child workflow that is called by its path.
    Child,
    /// The same, by its saved name.
    SavedChild,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Items {
    Two,
    Three,
    FromArgs,
    Empty,
}

const QUOTES: [&str; 5] =
    ["", " From ${show(v)}", " About ${args.topic}", " Given ${args.answer}", " Known: ${seen.join()}"];

pub const OPTIONS: [&str; 10] = [
    "",
    ", schema: VERDICT",
    ", model: 'haiku'",
    ", schema: FINDINGS",
    ", effort: 'low'",
    ", agentType: 'general-purpose'",
    ", disallowedTools: ['Write', 'Edit']",
    ", phase: 'Work'",
    // Throws before any agent starts.
    ", agentType: 'unknown'",
    ", model: 'sonnet', schema: VERDICT",
];

pub fn call() -> impl Strategy<Value = Call> {
    let quote = prop_oneof![3 => Just(QUOTES[0]), 3 => Just(QUOTES[1]), 3 => select(&QUOTES[2..])];
    let options = prop_oneof![3 => Just(OPTIONS[0]), 2 => select(&OPTIONS[1..])];
    (quote, options).prop_map(|(quote, options)| Call { id: 0, quote: quote.to_owned(), options, label: "c" })
}

fn shape() -> impl Strategy<Value = Shape> {
    use Shape::*;
    let items = || select(&[Items::Two, Items::FromArgs, Items::Two, Items::FromArgs, Items::Three, Items::Empty][..]);
    let rarer = &[
        Twins,
        AllSettled,
        Race,
        Any,
        Finally,
        Retry,
        Pool,
        Stream,
        Then,
        Try,
        Catch,
        Required,
        Branch,
        Background,
        AfterShared,
        Helper,
        Share,
        Limited,
        Child,
        SavedChild,
    ];
    prop_oneof![
        3 => Just(Sequence),
        3 => Just(Parallel),
        3 => items().prop_map(Pipeline),
        2 => items().prop_map(FanOut),
        1 => items().prop_map(Loop),
        2 => Just(All),
        16 => select(&rarer[..]),
    ]
}

/// A sequence that makes from 2 to about 20 calls.
pub fn script() -> impl Strategy<Value = Node> {
    let leaf = prop_oneof![24 => call().prop_map(Node::Call), 1 => select(&[0, 30, 400][..]).prop_map(Node::Sleep)];
    let node = leaf.prop_recursive(3, 16, 2, |inner| {
        (shape(), vec(inner, 1..=3)).prop_map(|(shape, nodes)| Node::Group(shape, nodes))
    });
    let root = vec(node, 1..=3).prop_map(|nodes| {
        let mut root = Node::Group(Shape::Sequence, nodes);
        root.calls_mut().into_iter().zip(1..).for_each(|(call, id)| call.id = id);
        root
    });
    root.prop_filter("a recording must be quick", |root| (2..=20).contains(&root.size()))
}

impl Node {
    pub fn calls_mut(&mut self) -> Vec<&mut Call> {
        match self {
            Self::Call(call) => vec![call],
            Self::Sleep(_) => Vec::new(),
            Self::Group(_, nodes) => nodes.iter_mut().flat_map(Self::calls_mut).collect(),
        }
    }

    /// The group that comes `index` groups after this one, in the order written.
    pub fn group_mut(&mut self, mut index: usize) -> Option<(&mut Shape, &mut Vec<Self>)> {
        let Self::Group(shape, nodes) = self else { return None };
        if index == 0 {
            return Some((shape, nodes));
        }
        index -= 1;
        for node in nodes {
            match index.checked_sub(node.groups()) {
                Some(rest) => index = rest,
                None => return node.group_mut(index),
            }
        }
        None
    }

    pub fn groups(&self) -> usize {
        if let Self::Group(_, nodes) = self { 1 + nodes.iter().map(Self::groups).sum::<usize>() } else { 0 }
    }

    /// About how many calls a run makes.
    fn size(&self) -> usize {
        let Self::Group(shape, nodes) = self else { return usize::from(matches!(self, Self::Call(_))) };
        let times = match *shape {
            Shape::Pipeline(items) | Shape::FanOut(items) | Shape::Loop(items) => match items {
                Items::Empty => 0,
                Items::Two | Items::FromArgs => 2,
                Items::Three => 3,
            },
            Shape::Twins => 2,
            _ => 1,
        };
        times * nodes.iter().map(Self::size).sum::<usize>()
    }
}
