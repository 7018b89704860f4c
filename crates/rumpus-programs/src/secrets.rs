//! What a credential looks like.

/// Extensions of code and its documents. Such a file is never masked: `token.py` is no token.
#[rustfmt::skip]
const CODE: &[&str] = &[
    "1", "3", "a", "beam", "c", "cjs", "class", "cmake", "dylib", "el", "go", "gz", "h", "hpp", "html", "jar",
    "java", "js", "lua", "map", "md", "mjs", "node", "php", "pl", "pm", "py", "pyc", "pyi", "rb", "rlib", "rs",
    "rst", "so", "tcl", "ts", "vim", "wasm",
];

#[rustfmt::skip]
const NAMES: &[&str] = &[
    ".condarc", ".env", ".envrc", ".netrc", ".npmrc", ".pgpass", ".pypirc", ".yarnrc", ".yarnrc.yml",
    "auth.json", "auth.toml", "hosts.yml", "kubeconfig", "pip.conf",
];

/// Words that give a file away wherever they stand in its name.
#[rustfmt::skip]
const WORDS: &[&str] =
    &["apikey", "credential", "credentials", "creds", "password", "passwords", "secret", "secrets", "token", "tokens"];

/// A folder that is never entered, whatever points into it.
pub(crate) fn is_vault(name: &str) -> bool {
    matches!(name, ".ssh" | ".gnupg" | ".aws" | ".password-store" | ".git")
}

pub(crate) fn is_secret_folder(name: &str) -> bool {
    is_vault(name) || matches!(name, ".azure" | ".docker" | ".kube" | ".secrets" | "secrets")
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Looks {
    Code,
    Secret,
    /// Either a private key or a public certificate.
    Pem,
    Plain,
}

pub(crate) fn judge(name: &str) -> Looks {
    let name = name.to_ascii_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let starts = [".env.", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
    if starts.iter().any(|start| name.starts_with(start)) {
        Looks::Secret
    } else if CODE.contains(&extension) || name.contains(".so.") || name == "go.env" {
        Looks::Code
    } else if NAMES.contains(&name.as_str())
        || matches!(extension, "env" | "key" | "p12" | "pfx" | "ppk" | "kdbx")
        || name.split(['.', '_', '-', ' ']).any(|word| WORDS.contains(&word))
        || ["api_key", "api-key", "_history"].iter().any(|part| name.contains(part))
    {
        Looks::Secret
    } else if extension == "pem" {
        Looks::Pem
    } else {
        Looks::Plain
    }
}

/// Whether the text of a settings file has a login in it, as a key or inside a URL.
pub(crate) fn holds_login(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let has_user = |url: &str| url.split(['/', ' ']).next().is_some_and(|authority| authority.contains('@'));
    text.lines().any(|line| {
        ["_auth", "password", "token", "/t/", "[env"].iter().any(|sign| line.contains(sign))
            || line.split("://").skip(1).any(has_user)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_differ_from_code_that_is_named_after_them() {
        for name in
            [".env", ".env.local", "prod.ENV", "Credentials.toml", ".git-credentials", "gh_token", "a.key"]
        {
            assert_eq!(judge(name), Looks::Secret, "{name}");
        }
        for name in ["token.py", "credentials.js", "secrets.pyc", "libsecret-1.so.0", "go.env"] {
            assert_eq!(judge(name), Looks::Code, "{name}");
        }
        for name in ["tokenizer.json", "env", "pyvenv.cfg", "package.json"] {
            assert_eq!(judge(name), Looks::Plain, "{name}");
        }
    }

    #[test]
    fn a_mirror_is_no_login() {
        assert!(!holds_login("[global]\nindex-url = https://mirror.example.com/@scope/simple\n"));
        assert!(holds_login("[global]\r\nindex-url = https://me:pw@mirror.example.com/simple\r\n"));
        assert!(holds_login("//mirror.example.com/:_authToken=abc"));
    }
}
