//! Ordering things that wait for each other. Nothing here recurses, so a chain may be any length.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, HashMap};

/// Nodes by number, each with the nodes that it waits for.
pub struct Graph {
    blockers: Vec<Vec<usize>>,
}

impl Graph {
    /// From each node's name and the names that it waits for. Unknown names are left out.
    pub fn new<'a, Names: IntoIterator<Item = &'a str>>(
        nodes: impl Iterator<Item = (&'a str, Names)>,
    ) -> Self {
        let (names, edges): (Vec<_>, Vec<_>) = nodes.unzip();
        let number: HashMap<&str, usize> = names.into_iter().zip(0..).collect();
        let known =
            |names: Names| names.into_iter().filter_map(|n| number.get(n).copied()).collect();
        Self { blockers: edges.into_iter().map(known).collect() }
    }

    /// Every node after those that it waits for, and otherwise by number. Nodes that a cycle
    /// holds up come last.
    pub fn order(&self) -> Vec<usize> {
        let (mut order, waiting) = self.sort();
        order.extend((0..waiting.len()).filter(|node| waiting[*node] > 0));
        order
    }

    /// For each node, the weight of the heaviest chain that starts with it and runs through
    /// those that wait for it.
    pub fn chains(&self, weight: impl Fn(usize) -> u64) -> Vec<u64> {
        let mut behind = vec![0; self.blockers.len()];
        let mut chains = behind.clone();
        for node in self.order().into_iter().rev() {
            chains[node] = weight(node) + behind[node];
            self.blockers[node].iter().for_each(|b| behind[*b] = chains[node].max(behind[*b]));
        }
        chains
    }

    /// For each node, 1 if it waits for none, else one more than the highest of its blockers.
    pub fn waves(&self) -> Vec<u64> {
        let mut waves = vec![0; self.blockers.len()];
        for node in self.order() {
            waves[node] = 1 + self.blockers[node].iter().map(|b| waves[*b]).max().unwrap_or(0);
        }
        waves
    }

    /// Cycles that share no node, each in the direction of waiting.
    pub fn cycles(&self) -> Vec<Vec<usize>> {
        let (_, waiting) = self.sort();
        let stuck = |node: &usize| waiting[*node] > 0;
        let mut seen = vec![false; waiting.len()];
        let mut cycles = Vec::new();
        for start in (0..waiting.len()).filter(stuck) {
            // A stuck node always waits for another, so the walk ends on a node seen before.
            let mut path = Vec::new();
            let mut node = start;
            while !std::mem::replace(&mut seen[node], true) {
                path.push(node);
                node = self.blockers[node].iter().copied().find(stuck).unwrap_or(node);
            }
            if let Some(entry) = path.iter().position(|step| *step == node) {
                cycles.push(path.split_off(entry));
            }
        }
        cycles
    }

    /// The nodes that can be ordered, and for each node how many blockers are left over.
    fn sort(&self) -> (Vec<usize>, Vec<usize>) {
        let mut waiting: Vec<usize> = self.blockers.iter().map(Vec::len).collect();
        let mut dependents = vec![Vec::new(); waiting.len()];
        for (node, blockers) in self.blockers.iter().enumerate() {
            blockers.iter().for_each(|blocker| dependents[*blocker].push(node));
        }
        let mut free: BinaryHeap<_> =
            (0..waiting.len()).filter(|node| waiting[*node] == 0).map(Reverse).collect();
        let mut order = Vec::with_capacity(waiting.len());
        while let Some(Reverse(node)) = free.pop() {
            order.push(node);
            for &dependent in &dependents[node] {
                waiting[dependent] -= 1;
                if waiting[dependent] == 0 {
                    free.push(Reverse(dependent));
                }
            }
        }
        (order, waiting)
    }
}

/// Orders names as people do: `t2` before `t10`.
pub fn natural(a: &str, b: &str) -> Ordering {
    fn runs(name: &str) -> impl Iterator<Item = (usize, &[u8])> {
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        runs.map(|run| if run[0].is_ascii_digit() { (run.len(), run) } else { (usize::MAX, run) })
    }
    runs(a).cmp(runs(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(nodes: &[(&str, &[&str])]) -> Graph {
        Graph::new(nodes.iter().map(|(name, blockers)| (*name, blockers.iter().copied())))
    }

    #[test]
    fn blockers_come_first_and_ties_keep_their_order() {
        let graph = graph(&[("a", &["c"]), ("b", &[]), ("c", &["gone"])]);
        assert_eq!(graph.order(), [1, 2, 0]);
        assert!(graph.cycles().is_empty());
    }

    #[test]
    fn a_cycle_is_reported_without_the_nodes_that_only_wait_for_it() {
        let graph = graph(&[("a", &["b"]), ("b", &["c"]), ("c", &["b"]), ("d", &["d"])]);
        assert_eq!(graph.cycles(), [vec![1, 2], vec![3]]);
    }

    #[test]
    fn chains_and_waves_follow_the_longest_path() {
        let graph = graph(&[("a", &[]), ("b", &["a"]), ("c", &["a", "b"]), ("d", &[])]);
        assert_eq!(graph.chains(|node| [1, 2, 3, 5][node]), [6, 5, 3, 5]);
        assert_eq!(graph.waves(), [1, 2, 3, 1]);
    }

    #[test]
    fn a_long_chain_overflows_no_stack() {
        let names: Vec<String> = (0..100_000).map(|n| n.to_string()).collect();
        let chain = names.iter().enumerate();
        let graph = Graph::new(chain.map(|(n, name)| (&**name, names.get(n + 1).map(|s| &**s))));
        assert_eq!(graph.order().first(), Some(&99_999));
        assert!(graph.cycles().is_empty());
    }

    #[test]
    fn numbers_in_names_sort_by_value() {
        let mut names = ["t10", "t2", "a", "t1b"];
        names.sort_by(|a, b| natural(a, b));
        assert_eq!(names, ["a", "t1b", "t2", "t10"]);
    }
}
