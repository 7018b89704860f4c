//! A box on a real terminal.

use rumpus_testkit::{Terminal, World, eventually, is_running};

use crate::world;

/// The user's shell on the host, with job control.
fn host_shell(world: &World) -> Terminal {
    let mut terminal =
        Terminal::start(world.command("bash").args(["--norc", "--noediting", "-i"]).env("PS1", "host> "));
    terminal.expect("host> ");
    terminal
}

#[test]
fn the_size_its_changes_and_colours_arrive() {
    let world = world();
    let script = r"test -t 0 -a -t 1 -a -t 2 && printf '\033[31m%s\n' $TERM; trap 'stty size; exit 3' WINCH; stty size; while :; do sleep 0.01; done";
    let mut terminal = Terminal::start(&world.boxed(&[], script));
    terminal.expect("\x1b[31mxterm\r\n24 80\r\n");
    assert!(terminal.is_raw());
    terminal.resize(50, 132);
    terminal.expect("50 132");
    assert_eq!(terminal.wait(), Some(3));
    assert!(!terminal.is_raw());
}

#[test]
fn ctrl_c_reaches_the_program_and_not_rumpus() {
    let world = world();
    let mut terminal = Terminal::start(
        &world
            .boxed(&[], "trap 'echo caught; trap - INT' INT; echo ready; read _; echo again; exec sleep 60"),
    );
    terminal.expect("ready");
    terminal.send("\x03");
    terminal.expect("caught");
    terminal.send("\n");
    terminal.expect("again");
    terminal.send("\x03");
    assert_eq!(terminal.wait(), Some(130));
}

#[test]
fn ctrl_z_returns_to_the_shell_and_fg_resumes_at_the_new_size() {
    let world = world();
    world.script("job", "echo ready; read word; echo got-$word $(stty size)");
    world.on_host("\"$RUMPUS\" up").ok();
    for command in ["run", "exec"] {
        let mut terminal = host_shell(&world);
        terminal.send(&format!("$RUMPUS {command} ./job\n"));
        terminal.expect("ready");
        terminal.send("\x1a");
        terminal.expect("Stopped");
        terminal.expect("host> ");
        assert!(!terminal.is_raw());
        terminal.resize(30, 100);
        terminal.send("fg\n");
        eventually("the terminal is raw again", || terminal.is_raw());
        terminal.send("on\r");
        terminal.expect("got-on 30 100");
        terminal.expect("host> ");
    }
}

#[test]
fn closing_the_terminal_leaves_nothing_running() {
    let world = world();
    let mut terminal =
        Terminal::start(&world.boxed(&[], "trap '' HUP; setsid sleep 7201 & echo ready; sleep 7202"));
    terminal.expect("ready");
    eventually("both run", || is_running("sleep 7201") && is_running("sleep 7202"));
    drop(terminal);
    eventually("both have ended", || !is_running("sleep 7201") && !is_running("sleep 7202"));
    eventually("the run is over", || world.on_host("\"$RUMPUS\" ps").ok().is_empty());
}

#[test]
fn a_background_job_leaves_the_terminal_to_the_shell() {
    let world = world();
    let mut terminal = host_shell(&world);
    terminal.send(
        "$RUMPUS run sh -c 'touch started; until test -e go; do sleep 0.01; done; echo done-$((1+1))' &\n",
    );
    eventually("the job runs", || world.path("started").exists());
    terminal.send("touch go; wait $!; echo status-$?\n");
    terminal.expect("done-2");
    terminal.expect("status-0");
}

#[test]
fn a_redirected_stream_is_a_clean_pipe_beside_the_terminal() {
    let world = world();
    let mut terminal = host_shell(&world);
    terminal.send(
        "$RUMPUS run sh -c 'echo out; echo err >&2' > out; $RUMPUS -q run sh -c 'echo err >&2' 2> err\n",
    );
    terminal.expect("host> ");
    assert_eq!((world.read("out"), world.read("err")), ("out\n".into(), "err\n".into()));
    terminal.send("echo piped | $RUMPUS run sh -c 'test -t 1 && tr a-z A-Z'\n");
    terminal.expect("PIPED\r\nhost> ");
}

#[test]
fn with_output_redirected_input_and_errors_are_still_a_terminal() {
    let world = world();
    let mut terminal = host_shell(&world);
    terminal.send(
        "$RUMPUS -q run sh -c 'test -t 0 -a -t 2 -a ! -t 1 && echo ask-$((1+1)) > /dev/tty && cat' > ~/out\n",
    );
    terminal.expect("ask-2\r\n");
    terminal.send("typed\n\x04");
    assert_eq!(terminal.expect("host> "), "typed\r\nhost> ");
    assert_eq!(world.read("~/out"), "typed\n");
}

#[test]
fn what_exec_starts_in_the_background_outlives_its_terminal() {
    let world = world();
    world.on_host("\"$RUMPUS\" up").ok();
    let script = "(until test -e go; do echo waiting; sleep 0.01; done; touch alive) &";
    let mut terminal = Terminal::start(&world.rumpus(["exec", "sh", "-c", script]));
    assert_eq!(terminal.wait(), Some(0));
    world.write("go", "");
    eventually("it has gone on", || world.path("alive").exists());
}
