//! The program that the scripts in this folder drive.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> anyhow::Result<()> {
    whydex::internals::probe()
}
