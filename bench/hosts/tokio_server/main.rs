//! A small Tokio service on the Unix socket `socket`. For each line it counts the words in a task
//! of their own, adds them to shared totals, and answers with a line. `end` is answered by `END`.
use std::collections::HashMap;
use std::io::Result;
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufStream};
use tokio::net::{UnixListener, UnixStream};

type Totals = Arc<Mutex<HashMap<String, u64>>>;

async fn count_words(line: String, totals: Totals) -> String {
    let mut totals = totals.lock().expect("no task panics");
    let counts = line.split(' ').map(|word| {
        let count = totals.entry(word.to_lowercase()).or_default();
        *count = *count % 9 + 1;
        format!("{word}={count}")
    });
    counts.collect::<Vec<_>>().join(",") + "\n"
}

async fn serve(stream: UnixStream, totals: Totals) -> Result<()> {
    let mut lines = BufStream::new(stream).lines();
    while let Some(line) = lines.next_line().await? {
        let is_last = line == "end";
        let answer = match is_last {
            true => "END\n".to_owned(),
            false => tokio::spawn(count_words(line, totals.clone())).await?,
        };
        lines.get_mut().write_all(answer.as_bytes()).await?;
        if is_last {
            lines.get_mut().flush().await?;
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder
        .worker_threads(2)
        .enable_io()
        .build()?
        .block_on(async {
            let (listener, totals) = (UnixListener::bind("socket")?, Totals::default());
            loop {
                tokio::spawn(serve(listener.accept().await?.0, totals.clone()));
            }
        })
}
