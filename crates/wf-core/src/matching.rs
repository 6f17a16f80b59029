//! Which earlier call a call is, while a script runs and only the calls so far are known.
//!
//! Stand-ins, fixtures, simulations and the search for a miss's origin all ask this. Each names the [`Sign`]s that it
//! trusts. Once both traces are whole, `wf-diff`'s alignment can pair them one to one.

use std::cell::OnceCell;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Call;

/// Something that two calls can have in common, from the most telling to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// The same input at the same place in the chain.
    Key,
    /// The same prompt and keyed options.
    Input,
    /// The same label, from the same line of the script.
    LabelAndLine,
    /// The same label.
    Label,
    /// The same line of the script.
    Line,
}

impl Sign {
    /// Every sign, the most telling first.
    pub const ALL: [Self; 5] = [Self::Key, Self::Input, Self::LabelAndLine, Self::Label, Self::Line];

    /// Whether both calls show it.
    pub fn is_shared(self, a: &Call, b: &Call) -> bool {
        match self {
            Self::Key => a.key == b.key,
            Self::Input => a.options == b.options && a.prompt == b.prompt,
            Self::LabelAndLine => a.label == b.label && a.site == b.site,
            Self::Label => a.label == b.label,
            Self::Line => a.site == b.site,
        }
    }

    fn hash_of(self, call: &Call) -> u64 {
        match self {
            Self::Key => FxBuildHasher.hash_one(call.key),
            Self::Input => FxBuildHasher.hash_one((&call.prompt, &call.options)),
            Self::LabelAndLine => FxBuildHasher.hash_one((&call.label, call.site)),
            Self::Label => FxBuildHasher.hash_one(&call.label),
            Self::Line => FxBuildHasher.hash_one(call.site),
        }
    }
}

/// Earlier calls, each with a value of the caller's. Of those that share a sign, the one given first is preferred.
pub struct EarlierCalls<'t, T> {
    calls: Vec<(&'t Call, T)>,
    /// By sign, the offsets of the calls under each hash. Made on first use: prompts are long, and keys mostly decide.
    indexes: [OnceCell<FxHashMap<u64, Vec<usize>>>; Sign::ALL.len()],
}

impl<'t, T> FromIterator<(&'t Call, T)> for EarlierCalls<'t, T> {
    fn from_iter<I: IntoIterator<Item = (&'t Call, T)>>(calls: I) -> Self {
        Self { calls: calls.into_iter().collect(), indexes: Default::default() }
    }
}

impl<T> EarlierCalls<'_, T> {
    /// The values of the calls that share `sign` with `call`.
    pub fn sharing<'s>(&'s self, sign: Sign, call: &Call) -> impl Iterator<Item = &'s T> {
        let index = self.indexes[sign as usize].get_or_init(|| self.index(sign));
        let candidates = index.get(&sign.hash_of(call)).into_iter().flatten().map(|offset| &self.calls[*offset]);
        candidates.filter(move |(earlier, _)| sign.is_shared(earlier, call)).map(|(_, value)| value)
    }

    /// The value of the first call that shares one of `signs`, which are tried in turn.
    pub fn find(&self, signs: &[Sign], call: &Call) -> Option<&T> {
        signs.iter().find_map(|sign| self.sharing(*sign, call).next())
    }

    fn index(&self, sign: Sign) -> FxHashMap<u64, Vec<usize>> {
        let mut index = FxHashMap::<_, Vec<_>>::default();
        for (offset, (call, _)) in self.calls.iter().enumerate() {
            index.entry(sign.hash_of(call)).or_default().push(offset);
        }
        index
    }
}

impl Call {
    /// Whether a result of `other` has the shape that this call asks for, so that it can stand in for its own.
    pub fn takes_results_of(&self, other: &Self) -> bool {
        self.options == other.options || self.options.schema() == other.options.schema()
    }
}

#[test]
fn the_most_telling_sign_decides_and_then_the_order_given() {
    use crate::engine::{Engine, NoCache, Stub, VirtualTime};

    let trace = |body: &str| {
        let script = crate::Script::new(format!("export const meta = {{ name: 'm', description: 'd' }}\n{body}"));
        Engine::new(crate::Rules::newest()).run(&script, None, &mut NoCache, &mut Stub::new(0), &mut VirtualTime)
    };
    let old = trace("for (const prompt of ['a', 'b', 'b']) await agent(prompt, { label: 'same' })");
    let new = trace("for (const prompt of ['a', 'c', 'b']) await agent(prompt, { label: 'same' })");
    let earlier: EarlierCalls<'_, _> = old.calls.iter().zip(1..).collect();
    let found = |signs: &[Sign]| new.calls.iter().map(|call| earlier.find(signs, call).copied()).collect::<Vec<_>>();
    assert_eq!(found(&[Sign::Key]), [Some(1), None, None]);
    assert_eq!(found(&[Sign::Key, Sign::Input]), [Some(1), None, Some(2)]);
    assert_eq!(found(&Sign::ALL), [Some(1), Some(1), Some(2)]);
}
