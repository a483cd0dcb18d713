//! Downloads from a hub on loopback that limits, drops and redirects them. It serves no real model,
//! so a download that gets to its end fails on its checksum.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use crate::world::*;

const DROPPED: &str = "200 OK\r\nContent-Length: 20\r\n\r\n0123456789";
const REST: &str = "206 Partial Content\r\nContent-Length: 10\r\n\r\n0123456789";
const REFUSED: &str = "403 Forbidden\r\n\r\n";

/// Gives the replies in order, and passes on the head of each request in lower case.
fn with_hub(replies: &[&'static str]) -> (World, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    let ((sender, requests), replies) = (mpsc::channel(), replies.to_vec());
    std::thread::spawn(move || {
        for (reply, mut stream) in replies.iter().zip(listener.incoming().flatten()) {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let _ = sender.send(head.join("\n").to_lowercase());
            let reply = reply.replacen("\r\n", "\r\nConnection: close\r\n", 1);
            let _ = write!(stream, "HTTP/1.1 {reply}");
        }
    });
    (World::new().with_env("HF_ENDPOINT", &endpoint), requests)
}

fn enable(world: &World) -> Ran {
    world.run(&["semantic", "enable"])
}

#[test]
fn a_rate_limit_is_waited_out_unless_it_is_long_or_lasting() {
    let limited = "429 Too Many Requests\r\nRetry-After: 0\r\n\r\n";
    let (world, _) = with_hub(&[limited, limited, REST]);
    enable(&world).fails_with("SHA-256");
    let (world, requests) = with_hub(&[limited; 9]);
    enable(&world).fails_with("429");
    assert_eq!(requests.try_iter().count(), 6);
    let (world, _) = with_hub(&["429 X\r\nRateLimit: \"resolvers\";r=0;t=9000\r\n\r\n"]);
    enable(&world).fails_with("try again in 9000 seconds");
}

#[test]
fn a_dropped_download_is_resumed_in_this_run_and_in_the_next() {
    let (world, requests) = with_hub(&[DROPPED, REFUSED, REST, REST]);
    enable(&world).fails_with("403");
    // What was left over may be the wrong part, so the file is fetched once more, whole.
    enable(&world).fails_with("SHA-256");
    let resumes = requests
        .try_iter()
        .map(|it| it.contains("range: bytes=10-"));
    assert_eq!(Vec::from_iter(resumes), [false, true, true, false]);
}

#[test]
fn the_token_goes_to_the_hub_alone() {
    let (world, requests) = with_hub(&["302 Found\r\nLocation: /storage\r\n\r\n", REFUSED]);
    let world = world.with_env("HF_TOKEN", "made-up\n");
    assert_lacks(&enable(&world).err, "made-up");
    let has_token = requests
        .try_iter()
        .map(|it| it.contains("authorization: bearer made-up"));
    assert_eq!(Vec::from_iter(has_token), [true, false]);
}

#[test]
fn offline_nothing_is_requested() {
    let (world, requests) = with_hub(&[REFUSED]);
    enable(&world.with_env("HF_HUB_OFFLINE", "True")).fails_with("HF_HUB_OFFLINE");
    assert_eq!(requests.try_iter().count(), 0);
}
