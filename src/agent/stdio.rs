//! The MCP server's stdin and stdout. The SDK passes over a line that is not JSON, and its sender
//! would wait for ever, so each line is checked here first.

use std::io::{self, Write};
use std::pin::Pin;
use std::task::{Context, Poll};

use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::io::{
    AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream,
};

use whydex_text::without_lone_surrogates;

const PIPE_BYTES: usize = 64 << 10;
/// JSON-RPC's code for a message that is not JSON.
const PARSE_ERROR: i32 = -32700;

/// What the SDK reads from and writes to. It must be called inside the runtime.
pub(super) fn transport() -> (DuplexStream, WholeMessages) {
    let (checked, to_server) = tokio::io::duplex(PIPE_BYTES);
    tokio::spawn(forward_lines(to_server));
    (checked, WholeMessages)
}

async fn forward_lines(mut to_server: DuplexStream) -> io::Result<()> {
    let mut input = BufReader::new(tokio::io::stdin());
    let mut is_in_long_line = false;
    loop {
        let mut bytes = Vec::new();
        let mut limited = (&mut input).take(DEFAULT_MAX_LINE_LENGTH as u64);
        if limited.read_until(b'\n', &mut bytes).await? == 0 {
            return Ok(());
        }
        // The SDK itself refuses a line past its limit, and names the request in its answer.
        let is_cut = bytes.len() == DEFAULT_MAX_LINE_LENGTH && !bytes.ends_with(b"\n");
        if is_cut || is_in_long_line {
            is_in_long_line = is_cut;
            to_server.write_all(&bytes).await?;
            continue;
        }
        let line = without_lone_surrogates(&String::from_utf8_lossy(&bytes));
        let line = line.trim_start_matches('\u{feff}').trim();
        match serde_json::from_str::<IgnoredAny>(line) {
            Ok(_) => to_server.write_all(format!("{line}\n").as_bytes()).await?,
            Err(_) if line.is_empty() => {}
            Err(cause) => {
                let error =
                    json!({ "code": PARSE_ERROR, "message": format!("Parse error: {cause}") });
                let reply = json!({ "jsonrpc": "2.0", "id": null, "error": error });
                write_whole(format!("{reply}\n").as_bytes())?;
            }
        }
    }
}

fn write_whole(messages: &[u8]) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(messages)?;
    output.flush()
}

/// Stdout, which takes all that it is given at once, so that no parse error lands inside a reply.
pub(super) struct WholeMessages;

impl AsyncWrite for WholeMessages {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Poll::Ready(write_whole(bytes).map(|()| bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
