//! Made-up transcripts of Claude Code, in which tools' output dwarfs the turns as it does in real ones.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::json;

use super::synthetic;

const TURNS_PER_TRANSCRIPT: usize = 25;
const MAX_TRANSCRIPTS: usize = 2000;
const TRANSCRIPTS_PER_PROJECT: usize = 40;
/// A turn of 1,500 bytes is then 1.5% of its transcript, up to the most that is written.
const BYTES_PER_TURN: u64 = 100_000;
const MAX_BYTES: u64 = 5_000_000_000;
/// The first transcript is the largest. It has a 25th of all bytes, which is 200 MB at the most.
const PARTS_FOR_THE_LARGEST: u64 = 25;
const OUTPUTS: usize = 64;

pub(super) fn count(turns: usize) -> usize {
    turns.div_ceil(TURNS_PER_TRANSCRIPT).min(MAX_TRANSCRIPTS)
}

fn path(root: &Path, transcript: usize) -> PathBuf {
    let project = transcript / TRANSCRIPTS_PER_PROJECT;
    root.join(format!(
        "projects/-synthetic-talk{project}/session-{transcript}.jsonl"
    ))
}

pub fn write_transcripts(root: &Path, turns: usize, seed: u64) -> io::Result<()> {
    let output = |nth| json!(synthetic::note(!seed, nth).1.replace(". ", ";\n\t\"")).to_string();
    let outputs: Vec<String> = (0..OUTPUTS).map(output).collect();
    let (count, all_bytes) = (count(turns), (turns as u64 * BYTES_PER_TURN).min(MAX_BYTES));
    let largest = (all_bytes / PARTS_FOR_THE_LARGEST).max(all_bytes / count as u64);
    (0..count).into_par_iter().try_for_each(|transcript| {
        let path = path(root, transcript);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        let mut file = BufWriter::with_capacity(1 << 20, File::create(path)?);
        let bytes = match transcript {
            0 => largest,
            _ => (all_bytes - largest) / (count as u64 - 1),
        };
        let numbers = (transcript..turns).step_by(count);
        let bytes_per_turn = bytes as usize / numbers.len();
        let mut random = Rng::with_seed(seed ^ transcript as u64);
        for number in numbers {
            let turn = SyntheticTurn {
                seed,
                transcript,
                number,
            };
            let tools = || &*outputs[random.usize(..OUTPUTS)];
            file.write_all(turn.records(bytes_per_turn, tools).as_bytes())?;
        }
        file.flush()
    })
}

/// Adds a turn with no calls of tools, as a session that goes on would.
pub(super) fn append_turn(root: &Path, transcript: usize) -> io::Result<()> {
    let turn = SyntheticTurn {
        seed: 0,
        transcript,
        number: fastrand::usize(1 << 24..1 << 28),
    };
    let mut file = File::options().append(true).open(path(root, transcript))?;
    file.write_all(turn.records(0, || "").as_bytes())
}

struct SyntheticTurn {
    seed: u64,
    transcript: usize,
    number: usize,
}

impl SyntheticTurn {
    /// The prompt, calls of tools up to about so many bytes, and the answer.
    fn records<'a>(&self, bytes: usize, mut output: impl FnMut() -> &'a str) -> String {
        let (prompt, answer) = synthetic::exchange(self.seed, self.number);
        let mut records = self.record("user", &json!(prompt).to_string(), "");
        let call = r#"[{"type":"tool_use","id":"toolu_1","name":"Read","input":{"file_path":"src/main.rs"}}]"#;
        let answer = json!([{ "type": "text", "text": answer }]);
        let answer = self.record("assistant", &answer.to_string(), "");
        let mut spare = bytes.saturating_sub(records.len() + answer.len());
        while spare > 0 {
            let output = output();
            let result =
                format!(r#"[{{"tool_use_id":"toolu_1","type":"tool_result","content":{output}}}]"#);
            let copy = format!(r#","toolUseResult":{{"stdout":{output}}}"#);
            let pair = self.record("assistant", call, "") + &self.record("user", &result, &copy);
            // The last pair is written if that comes nearer to the size.
            if pair.len() < 2 * spare {
                records += &pair;
            }
            spare = spare.saturating_sub(pair.len());
        }
        records + &answer
    }

    fn record(&self, kind: &str, content: &str, more: &str) -> String {
        let (transcript, number) = (self.transcript, self.number);
        let project = transcript / TRANSCRIPTS_PER_PROJECT;
        let time =
            jiff::Timestamp::from_second(1_750_000_000 + 60 * number as i64).unwrap_or_default();
        format!(
            r#"{{"parentUuid":null,"isSidechain":false,"cwd":"/synthetic/talk{project}","sessionId":"session-{transcript}","version":"2.1.0","gitBranch":"main","type":"{kind}","message":{{"role":"{kind}","content":{content}}},"uuid":"00000000-0000-4000-8000-{number:012}","timestamp":"{time}"{more}}}"#
        ) + "\n"
    }
}
