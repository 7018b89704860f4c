//! Turns an agent and the host's environment into what a run needs. No real key appears in the result.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use rumpus_config::{Endpoint, HostPattern};
use rumpus_error::{Error, Result};
use serde_json::Value;

use crate::agent::{Api, Providers};
use crate::arguments::Flag;
use crate::base_url::BaseUrl;
use crate::template::Template;
use crate::{Agent, Answer, looks_like_token, remove_secrets};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub yolo: bool,
    /// No flags, variables, keys or answers of ours.
    pub raw: bool,
    /// The box runs a shell, from which the agent may be started: no port is published, and no token is
    /// brokered that opens more than a model.
    pub shell: bool,
    pub project: &'a Path,
    pub user_args: &'a [OsString],
    pub host_env: &'a dyn Fn(&str) -> Option<String>,
    pub placeholder: &'a dyn Fn(&str) -> String,
}

impl Context<'_> {
    fn var(&self, name: &str) -> Option<String> {
        (self.host_env)(name).filter(|value| !value.trim().is_empty())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    pub program: String,
    /// Without the program.
    pub args: Vec<OsString>,
    pub env: BTreeMap<String, String>,
    pub secrets: Vec<Secret>,
    /// The user's base URLs, to grant even on the host's loopback or a private network.
    pub grants: Vec<Endpoint>,
    /// The vendors' API and login hosts, for an allowlist. They need no grant.
    pub hosts: Vec<HostPattern>,
    /// Ports that the agent serves on.
    pub publish: Vec<u16>,
    /// Ports that the host's browser calls back on during a login. A run does not depend on them.
    pub login_ports: Vec<u16>,
    /// How to get the program when it is missing.
    pub install_hint: String,
    /// What was kept out of the box, to tell the user.
    pub notes: Vec<String>,
    pub answers: Vec<Answer>,
    /// The contents of the login's file while there is no login.
    pub stand_in: Option<Value>,
    flags: Vec<Flag>,
}

/// A host variable whose placeholder is in the box, and the only places that its value may go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub name: String,
    /// Empty only for a custom agent that names no hosts; as in a policy, that stands for the name's known hosts.
    pub endpoints: Vec<Endpoint>,
}

impl Agent {
    pub fn launch(&self, context: &Context<'_>) -> Result<Launch> {
        let Some((program, fixed)) = self.command.split_first() else {
            return Err(Error::new(format_args!("the agent `{}` has no command", self.name))
                .hint(format_args!("set `command` in [agents.{}]", self.name)));
        };
        let hosts = self.apis.iter().flat_map(|api| &api.hosts).chain(&self.login_hosts);
        let mut launch = Launch {
            program: program.clone(),
            hosts: hosts.map(|host| Ok(host.parse::<Endpoint>()?.pattern())).collect::<Result<_>>()?,
            publish: if context.shell { Vec::new() } else { self.publish.clone() },
            login_ports: self.login_ports.clone(),
            install_hint: self.install.clone(),
            ..Launch::default()
        };
        launch.hosts.extend_from_slice(&self.custom.hosts);
        if !context.raw {
            self.add_services(&mut launch, context)?;
            self.add_settings(&mut launch, context);
        }
        launch.args = fixed.iter().map(OsString::from).collect();
        launch.args.extend(self.syntax.place(&launch.flags_beside(fixed), context.user_args));
        Ok(launch)
    }

    /// A POSIX script that starts the agent with the flags of `launch`. It finds the program on the `PATH`,
    /// passing over itself.
    pub fn wrapper(&self, launch: &Launch) -> String {
        let fixed = self.command.get(1..).unwrap_or_default();
        self.syntax.script(&launch.flags_beside(fixed), &self.command, &self.install)
    }

    fn add_services(&self, launch: &mut Launch, context: &Context<'_>) -> Result<()> {
        if let Some(providers) = &self.providers {
            launch.add_providers(providers, context)?;
        }
        for api in &self.apis {
            let endpoints = launch.endpoints(api, context)?;
            // A key that the user's list of providers has placed does not go to the vendor as well.
            let keys: Vec<_> = api.keys.iter().filter(|key| !launch.env.contains_key(*key)).collect();
            keys.into_iter().for_each(|key| launch.broker(key, &endpoints, context));
            for key in &api.last_resort {
                if !context.shell && launch.secrets.is_empty() && launch.grants.is_empty() {
                    launch.broker(key, &endpoints, context);
                }
            }
        }
        for name in &self.custom.secrets {
            if context.var(name).is_some() && !launch.env.contains_key(name) {
                let hosts = self.custom.hosts.iter().map(|host| host.to_string().parse());
                let endpoints = hosts
                    .collect::<Result<_>>()
                    .map_err(|error| error.origin(format_args!("[agents.{}]", self.name)))?;
                launch.env.insert(name.clone(), (context.placeholder)(name));
                launch.secrets.push(Secret { name: name.clone(), endpoints });
            }
        }
        Ok(())
    }

    fn add_settings(&self, launch: &mut Launch, context: &Context<'_>) {
        for (name, value) in self.pass.iter().filter_map(|name| Some((name, context.var(name)?))) {
            if looks_like_token(&value) {
                launch.notes.push(format!("{name} seems to hold a token, and stays outside the box"));
            } else {
                launch.env.insert(name.clone(), value);
            }
        }
        let project = &context.project.to_string_lossy();
        for (name, text) in &self.env {
            if let Some(value) = (Template { project, env: &launch.env }).text(text) {
                launch.env.entry(name.clone()).or_insert(value);
            }
        }
        let template = Template { project, env: &launch.env };
        for flag in self.flags.iter().filter(|flag| context.yolo || !flag.yolo) {
            let args: Option<_> = flag.args.iter().map(|arg| template.text(arg)).collect();
            launch.flags.extend(args.map(|args| Flag { args, ..flag.clone() }));
        }
        for answer in self.answers.iter().filter(|answer| context.yolo || !answer.yolo) {
            if answer.needs.as_ref().is_none_or(|name| launch.env.contains_key(name)) {
                launch
                    .answers
                    .extend(template.value(&answer.set).map(|set| Answer { set, ..answer.clone() }));
            }
        }
        launch.stand_in = self.login.as_ref().and_then(|login| template.value(login.stand_in.as_ref()?));
    }
}

impl Launch {
    /// The flags that a command of the user's own does not have already.
    fn flags_beside(&self, fixed: &[String]) -> Vec<Flag> {
        let fixed: Vec<_> = fixed.iter().map(String::as_bytes).collect();
        self.flags.iter().filter(|flag| !flag.is_among(&fixed)).cloned().collect()
    }

    /// Where a service's keys go: to the user's base URL if there is one, else to the vendor.
    fn endpoints(&mut self, api: &Api, context: &Context<'_>) -> Result<Vec<Endpoint>> {
        let Some((name, url)) = api.base_url.as_ref().and_then(|name| Some((name, context.var(name)?)))
        else {
            return api.hosts.iter().map(|host| host.parse()).collect();
        };
        let url = self.grant(name, &url)?;
        self.env.insert(name.clone(), url.text);
        Ok(vec![url.endpoint])
    }

    fn grant(&mut self, variable: &str, url: &str) -> Result<BaseUrl> {
        let url = BaseUrl::parse(url).map_err(|error| error.origin(format_args!("${variable}")))?;
        if url.had_credentials {
            self.notes.push(format!("the credentials in the URL of {variable} stay outside the box, unused"));
        }
        if !self.grants.contains(&url.endpoint) {
            self.grants.push(url.endpoint.clone());
        }
        Ok(url)
    }

    fn broker(&mut self, name: &str, endpoints: &[Endpoint], context: &Context<'_>) {
        if endpoints.is_empty() || context.var(name).is_none() {
            return;
        }
        self.env.insert(name.to_owned(), (context.placeholder)(name));
        match self.secrets.iter_mut().find(|secret| secret.name == name) {
            Some(secret) => secret.endpoints.extend_from_slice(endpoints),
            None => self.secrets.push(Secret { name: name.to_owned(), endpoints: endpoints.to_vec() }),
        }
    }

    fn add_providers(&mut self, fields: &Providers, context: &Context<'_>) -> Result<()> {
        let variable = &fields.var;
        let Some(text) = context.var(variable) else { return Ok(()) };
        let invalid = || {
            Error::new(format_args!("the providers are not a JSON list of objects with `{}`", fields.url))
                .origin(format_args!("${variable}"))
        };
        let mut providers: Value = serde_json::from_str(&text).map_err(|_| invalid())?;
        for provider in providers.as_array_mut().ok_or_else(invalid)? {
            let url = self.grant(variable, provider[&fields.url].as_str().ok_or_else(invalid)?)?;
            if let Some(key) = provider[&fields.key].as_str() {
                self.broker(key, &[url.endpoint], context);
            }
            provider[&fields.url] = url.text.into();
        }
        for name in remove_secrets(&mut providers) {
            self.notes.push(format!("`{name}` of {variable} may hold a token, and stays outside the box"));
        }
        self.env.insert(variable.clone(), providers.to_string());
        Ok(())
    }
}
