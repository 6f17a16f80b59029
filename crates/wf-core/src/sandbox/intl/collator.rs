//! `localeCompare` and `Intl.Collator`.

use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::{CollationCaseFirst, CollationNumericOrdering};
use icu_collator::{CollatorBorrowed, CollatorPreferences};

use super::{Refusal, Request};

pub(super) fn collator(request: &Request) -> Result<CollatorBorrowed<'static>, Refusal> {
    request.without(&["collation"])?;
    request.choice("usage", &[("sort", ())])?;

    let mut preferences = CollatorPreferences::from(&request.locale);
    preferences.numeric_ordering = request
        .flag("numeric")?
        .map(|on| if on { CollationNumericOrdering::True } else { CollationNumericOrdering::False });
    preferences.case_first = request.choice(
        "caseFirst",
        &[
            ("upper", CollationCaseFirst::Upper),
            ("lower", CollationCaseFirst::Lower),
            ("false", CollationCaseFirst::False),
        ],
    )?;
    // The client's engine turns off a locale's own preference, such as Danish capitals first.
    preferences.case_first.get_or_insert(CollationCaseFirst::False);

    let mut options = CollatorOptions::default();
    (options.strength, options.case_level) = request
        .choice(
            "sensitivity",
            &[
                ("base", (Strength::Primary, CaseLevel::Off)),
                ("accent", (Strength::Secondary, CaseLevel::Off)),
                ("case", (Strength::Primary, CaseLevel::On)),
                ("variant", (Strength::Tertiary, CaseLevel::Off)),
            ],
        )?
        .unzip();
    options.alternate_handling = request
        .flag("ignorePunctuation")?
        .map(|ignore| if ignore { AlternateHandling::Shifted } else { AlternateHandling::NonIgnorable });
    CollatorBorrowed::try_new(preferences, options).map_err(|_| request.unmodelled("collation"))
}
