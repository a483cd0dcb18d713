use anyhow::Result;

use super::context::{Context, Exit, example};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = example("whydex completions fish > ~/.config/fish/completions/whydex.fish"))]
pub struct CompletionsArgs {
    shell: clap_complete::Shell,
}

/// Print the manual page
#[derive(clap::Args)]
#[command(after_help = example("whydex man | man -l -"))]
pub struct ManArgs {}

impl CompletionsArgs {
    pub fn run(self, mut whydex: clap::Command, cx: &mut Context) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut whydex, "whydex", &mut script);
        cx.console.raw(&String::from_utf8(script)?);
        Ok(Exit::Done)
    }
}

impl ManArgs {
    pub fn run(self, whydex: &clap::Command, cx: &mut Context) -> Result<Exit> {
        let mut page = Vec::new();
        let front = clap_mangen::Man::new(whydex.clone());
        front.render_title(&mut page)?;
        front.render_name_section(&mut page)?;
        front.render_synopsis_section(&mut page)?;
        front.render_options_section(&mut page)?;
        page.extend(b".SH COMMANDS\n");
        describe_subcommands(whydex, "whydex", &mut page)?;
        cx.console.raw(&String::from_utf8(page)?);
        Ok(Exit::Done)
    }
}

/// One page holds every command, since nothing installs pages for them to refer to.
fn describe_subcommands(parent: &clap::Command, prefix: &str, page: &mut Vec<u8>) -> Result<()> {
    for command in parent.get_subcommands() {
        let name = format!("{prefix} {}", command.get_name());
        let part = clap_mangen::Man::new(
            command
                .clone()
                .disable_help_flag(true)
                .disable_help_subcommand(true),
        );
        let mut roff = Vec::new();
        part.render_description_section(&mut roff)?;
        part.render_options_section(&mut roff)?;
        let body: Vec<&str> = str::from_utf8(&roff)?
            .lines()
            .filter(|line| !line.starts_with(".SH"))
            .collect();
        page.extend(format!(".SS \"{name}\"\n{}\n", body.join("\n")).bytes());
        describe_subcommands(command, &name, page)?;
    }
    Ok(())
}
