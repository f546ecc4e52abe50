//! Which model an agent gets, and why.

use super::Agent;
use crate::schema::{Profile, WorkerSettings};

pub struct Choice {
    /// `None` leaves it to the runner.
    pub model: Option<String>,
    pub reason: String,
}

pub struct Wishes<'a> {
    pub settings: &'a WorkerSettings,
    pub profile: Option<Profile>,
    /// The last attempt failed.
    pub retry: bool,
    /// Whether the runner knows the names of Claude's models.
    pub claude_names: bool,
}

#[derive(Clone, Copy)]
enum Tier {
    Default,
    Reasoning,
    Quick,
}

const TIERS: [(&str, Tier); 3] =
    [("default", Tier::Default), ("reasoning", Tier::Reasoning), ("quick", Tier::Quick)];

impl Agent {
    pub fn choose_model(&self, wishes: &Wishes) -> Choice {
        let (settings, stage) = (wishes.settings, self.stage());
        let named = |model: &str, reason: String| Choice { model: Some(model.to_owned()), reason };
        if let Some(model) = &settings.model {
            return named(model, "worker.model names it".to_owned());
        }
        let by_mode = [self.mode_name().to_owned(), format!("{}_mode", self.mode_name())];
        let configured = by_mode
            .into_iter()
            .chain([stage.to_string()])
            .find_map(|key| settings.models.get_key_value(&key));
        let (tier, why) = match configured {
            _ if wishes.retry => (Tier::Reasoning, "a retry after a failed gate".to_owned()),
            Some((key, value)) => match TIERS.iter().find(|(name, _)| name == value) {
                Some((_, tier)) => (*tier, format!("worker.models.{key}")),
                None => return named(value, format!("worker.models.{key} names it")),
            },
            None => {
                let profile = wishes.profile.or(settings.profile).unwrap_or(Profile::Balanced);
                (tier_for(profile, stage), format!("stage {stage} in the {profile} profile"))
            }
        };
        let own = self.definition.model.clone().unwrap_or_default();
        let (model, claude) = match tier {
            Tier::Default => (own.default, "sonnet"),
            Tier::Reasoning => (own.reasoning.or(own.default), "opus"),
            Tier::Quick => (own.quick.or(own.default), "haiku"),
        };
        Choice {
            model: model.or(wishes.claude_names.then(|| claude.to_owned())),
            reason: format!("the {} tier, for {why}", TIERS[tier as usize].0),
        }
    }
}

/// A mistake in discovery, design or planning is repeated by every later stage, so those get the most.
fn tier_for(profile: Profile, stage: i64) -> Tier {
    match (profile, stage) {
        (Profile::Quality, 2 | 3) => Tier::Default,
        (Profile::Quality, _) | (Profile::Balanced, 1 | 4 | 5) => Tier::Reasoning,
        (Profile::Balanced, _) | (Profile::Budget, 4 | 5) => Tier::Default,
        (Profile::Budget, _) => Tier::Quick,
    }
}
