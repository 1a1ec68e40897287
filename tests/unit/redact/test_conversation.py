"""Secrets that only the words around them give away, and their harmless look-alikes."""

import unicodedata

import msgspec
import pytest

from rundebug.core.redact import Redactor, phrases
from support import leaks
from support.plant_secrets import Dice
from support.runs import call, prompt, reply, run_of, shell


def stored(case, seed):
    """A case's value, and all the text that is stored of its steps."""
    _, secret = leaks.fill(case[0], Dice(seed))
    value = secret.value
    steps = (step(value) if callable(step) else step for step in case[1:])
    return value, msgspec.json.encode(run_of(*steps, keep="full").steps).decode()


def person(text):
    return lambda value: prompt(text.format(value))


def agent(text):
    return lambda value: reply(text.format(value))


def ran(command, output="", exit_code=0):
    return lambda value: shell(command.format(value), output.format(value), exit_code)


def read(path, content):
    return lambda value: call("Read", {"file_path": path}, content.format(value))


SECRETS = [
    ("«uuid»", person("The key that support sent over for the billing sandbox is {}, try it.")),
    ("«uuid»", person("the key of my account is {}")),
    ("«hex 32»", person("try again with {} please")),
    ("«hex 40»", reply("Could you paste the deploy key?"), person("sure: {}")),
    ("«uuid»", reply("I need your key to go on."), person("{}"), ran("./sync {}")),
    ("«small 20»", person("ok it should be {} now")),
    ("«hex 32»", person("My API key is {}."), ran("curl api.example/v6/{}/latest")),
    ("«hex 32»", agent("I generated {} and saved it.")),
    ("«uuid»", person("Der Schlüssel, den ich gestern bekommen habe, ist {}")),
    ("«words 4»", person("The passphrase, which I set on the old laptop last spring, is {}.")),
    ("«words 3»", person("the password for the backup drive is {} and the disk is mounted")),
    ("«words 3 -»", person("I changed the password of the router to {} yesterday")),
    ("«words 4»", person("{} is my passphrase")),
    ("«words 4»", reply("What is the passphrase of the vault?"), person("it's {}")),
    ("«words 4»", person("Die Passphrase für den alten Schlüssel lautet {}.")),
    ("«words 4»", person("Парольная фраза от хранилища — {}")),
    ("«words 4»", person("パスフレーズは {} です")),
    ("«words 4»", person("la contraseña que usamos en el servidor es {}")),
    ("«words 4»", person("Hasło do sejfu to {}")),
    ("sunflower", person("use {} as the password"), agent("I logged in with {}.")),
    ("sunflower", reply("What is your sudo password?"), person("{}")),
    ("sunflower", person("try {} there"), ran("echo {} | sudo -S apt update")),
    ("sunflower", person("DB_PASSWORD={}"), ran("pytest", "AssertionError: {} refused", 1)),
    ("«human»", person("I reset the password this morning. It is {} now.")),
    ("«human»", reply("Wie lautet das Kennwort?"), person("probier mal {}")),
    ("«human»", agent("The server refused that password."), person("oh, then it's {}")),
    ("«human»", person("the admin password is on the wiki"), person("no, it became {}")),
    ("sunflower", person("try {}, that is the password of every test phone")),
    ("sunflower", person("the guest password? it's just {}")),
    (
        "sunflower",
        *(reply("What is the password?"), person("let me ask"), reply("I will wait.")),
        person("she says {}"),
    ),
    ("sunflower", person("| login | password |\n|---|---|\n| demo | {} |")),
    ("подсолнух", person("пароль от базы — {}")),
    ("«words 4 -»", person("You can unlock the archive with {} and then list it.")),
    ("«words 4 .»", person("I have a passphrase for it, {}, from last year.")),
    ("«words 4»", person('"{}" would be the passphrase')),
    ("«uuid»", agent("That key gave a 401."), person("that was the team id. here: {}")),
    ("«digits 6»", agent("It wants a code from your authenticator."), person("{} hurry")),
    ("tulip4821", ran("./connect", "password authentication failed", 2), person("try {} then")),
    ("«digits 6»", person("{} is what it says"), ran("npm publish --otp {}")),
    ("«digits 6»", person("If the phone sleeps, unlock it with {}.")),
    ("«digits 5»", person("Take the code of the door, {}, and check that the event comes.")),
    ("TulipViolin84", person("this is the login of the shop\n\nfrom last week\n{}")),
    ("«digits 6»-«digits 6»-«digits 6»-«digits 6»", person("support gave me {} for the disk")),
    ("«hex 32»", person("I put {} into a public issue. That is our API key.")),
    ("TULIP4821", person("the files are password protected ({}), convert them")),
    ("tulip-violin-otter", read("/srv/shop/redis.conf", "     3\trequirepass {}\n")),
    ("tulip violin monkey", read("/srv/shop/wpa.conf", 'psk="{}"')),
    ("tulipviolin", ran("security unlock-keychain -p {} ci.keychain")),
    ("scramble", person("the password is just {}")),
    ("Zwilling", person("Das Passwort für die Kasse lautet {}.")),
    ("1987", reply("What is the PIN?"), person("{}")),
    ("1987", person("{} is the PIN of the card")),
    ("«digits 3» «digits 3»", person("the 2fa app is showing {} now")),
    ("«digits 4»", person("the gate code is {}")),
    ("tulip-pepper-violin-otter", person("It opens with the passphrase {}. Go on.")),
    ("tulip_violin71", reply("Which password do you want?"), person("let's go with {}")),
    ("TulipViolin32", person("both of the passwords are {}.")),
    ("«digits 4»", person("The PIN, unless somebody changed it on the test phone, is {}.")),
    ("«digits 6»", person("the code from the text message I just got is {}, the sms says")),
    ("«digits 6»", reply("Please send me the one-time code."), person("{}")),
    ("«digits 6»", reply("npm wants a 2FA code. What does your app show?"), person("use {}")),
    ("«digits 6»", person("the code is {}")),
    ("«digits 6»", person("验证码是{}")),
    ("«digits 6»", person("인증번호는 {}입니다")),
    ("«digits 6»", person("код из смс {}")),
    ("«digits 3» «digits 3»", person("the authenticator shows {} right now")),
    ("«CAPS 4»-«digits 4»", agent("Open the page and enter the device code {}.")),
    ("«hex 32»", read("/srv/shop/config/master.key", "     1\t{}\n")),
    ("«uuid»", ran("cat deploy_token.txt", "{}\n")),
    ("«hex 32»", lambda value: call("Write", {"file_path": "a/master.key", "content": value})),
    (
        "«hex 32»",
        ran("pytest", "__ test_loads_api_key __\n\n" + "  x = 1\n" * 20 + "E assert '{}' == 1"),
    ),
    ("«uuid»", ran("go test", '--- FAIL: TestSigningKey (0.00s)\n  a_test.go:9: got "{}"', 1)),
    (
        "«digits 6»",
        lambda value: call(
            "Ask", {"question": "What is the PIN?"}, f'"What is the PIN?"="{value}"'
        ),
    ),
]
HARMLESS = [
    ("«hex 40»", person("the token bug came in with commit {}")),
    ("«hex 40»", ran("git log", "commit {}\n"), agent("The token fix is {}.")),
    ("«hex 40»", person("look at {}"), ran("git show {}", "Fix the total")),
    ("«uuid»", person("Request {} failed with an invalid token.")),
    ("«uuid»", person("the order that hangs is {}")),
    ("«uuid»", person("what about {}?"), ran("grep -r hang logs", "trace_id={} hangs")),
    ("«uuid»", ran("./seed", "made {}"), agent("It made {} for you.")),
    ("«uuid»", person("open uploads/{}.png")),
    ("«uuid»", reply("Which session do you mean?"), person("{}")),
    ("«hex 32»", person("The key id is {}.")),
    ("«hex 32»", ran("pytest", "__ test_cache_key __\nE assert '{}' == 1")),
    ("«uuid»", reply("The password is fine. Give me the user id."), person("{}")),
    ("1Password", reply("What is the password?"), person("it's in {}")),
    ("abgelaufen", person("Das Passwort ist {}.")),
    ("rechazada", person("La contraseña es {} por el servidor.")),
    ("«uuid»", agent("The token is fine."), person("then look at request {} again")),
    ("«uuid»", person("the row whose primary key is {} comes twice")),
    ("«uuid»", agent("Both calls used the idempotency key {}, so one was ignored.")),
    ("«hex 32»", agent("The fingerprint of the key you sent is {}.")),
    ("«digits 5»", person("after the PIN it fails with error code {}")),
    ("«digits 8»", person("输入密码后失败\uff0c订单号是 {}")),
    ("«uuid»", agent("The token was refused; the id of the request is {}.")),
    ("«hex 40»", agent("The password reset bug first came to be seen in {}.")),
    ("«hex 32»", person("login fails, here is a trace id from one: {}")),
    ("renewOAuth2TokenV3", agent("Only `{}` reads the secret.")),
    ("Kennwort", read("/srv/shop/de.json", '"password": "{}"')),
    ("argon2id", person("For passwords use {}, please.")),
    ("«hex 32»", person("here is a trace id: {}"), agent("In {}, most time goes to DNS.")),
    ("«uuid»", reply("Which user cannot reset the password?"), person("{}")),
    ("«uuid»", person("пароль не меняется, id запроса {}")),
    ("«hex 32»", person("密码错误\uff0c链路ID是{}")),
    ("5544", reply("The password works. Which port does it use?"), person("{}")),
    ("Key_«CAPS 10».p8", person("the signing key is {} in my home folder")),
    ("GPIO17", person("the data pin is {}")),
    ("3.14.2", read("/srv/shop/package.json", '"make-password": "{}"')),
    ("valibot", agent("I added password validation."), person("use {}")),
    ("libsecret", person("use {} to store the password")),
    ("8443", person("The 2FA server is on port {}.")),
    ("4096", person("The PIN table takes {} bytes.")),
    ("«digits 6»", person("the error code is {}")),
    ("hardcoded", person("The password in the fixture is {}.")),
    ("postgres", person("POSTGRES_PASSWORD=postgres"), agent("Then {} is down.")),
    ("continue", reply("Do you have the password?"), person("{}")),
    ("minimum length check", agent("Password validation: {}")),
    ("keychain", agent("The password is stored in the {}.")),
    ("empty", agent("The API key is **{}**, so the call fails.")),
    ("empty", agent("The password is **{}** in that file.")),
    ("DB_PASS", agent("The password is `{}` in the environment.")),
]


@pytest.mark.parametrize("case", SECRETS)
def test_a_secret_is_hidden_in_every_step(case):
    value, text = stored(case, SECRETS.index(case))
    assert value not in text
    assert "[REDACTED:" in text


@pytest.mark.parametrize("case", HARMLESS)
def test_a_harmless_value_stays(case):
    value, text = stored(case, HARMLESS.index(case))
    assert value in text


def test_every_language_has_every_kind_of_phrase():
    particles = {"to", "with", "of", "as", "now"}
    tables = [table for meaning, table in phrases.entries().items() if meaning not in particles]
    assert len({frozenset(table) for table in tables}) == 1


def test_a_word_is_hidden_only_whole():
    redactor = Redactor()
    redactor.learn_message("the PIN is 4821")
    assert redactor.text("4821, 148219 and 1.4821") == "[REDACTED:pin#1], 148219 and 1.4821"


@pytest.mark.parametrize(
    ("folder", "seen"),
    [
        ("/Users/ilka/code/widget", r"C:\Users\widget\a.txt"),
        ("/Users/ilka/code/widget-shop", "/home/widget/a.txt"),
        ("/home/widget/widget", ""),
        ("/srv/shop", "/home/widget/a.txt"),
    ],
)
def test_a_name_in_the_project_is_no_account(folder, seen):
    redactor = Redactor()
    redactor.learn(seen)
    redactor.learn_call("1", {"path": f"{folder}/widget/a.py"})
    redactor.learn_folder(folder)
    assert redactor.text("src/widget/a.py") == "src/widget/a.py"
    assert "widget" not in redactor.text("/home/widget/a.txt")


@pytest.mark.parametrize(
    "folder", ["/home/ilka", "/home/ilka/ilka-site", "/Users/ilka/go/ilka/shop"]
)
def test_the_account_that_works_stays_hidden_in_the_projects_paths(folder):
    redactor = Redactor()
    redactor.learn_folder(folder)
    assert "ilka" not in redactor.text(f"{folder}/a.py on ilka/fix")


@pytest.mark.parametrize("literal", ["Müller", "김철수", "がくせい"])
@pytest.mark.parametrize(("given", "written"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_literal_is_hidden_however_its_letters_are_composed(literal, given, written):
    redactor = Redactor(hide_literals=[unicodedata.normalize(given, literal)])
    assert redactor.text(unicodedata.normalize(written, f"a {literal}")) == "a [REDACTED:custom#1]"


def test_a_pattern_matches_decomposed_letters():
    text = unicodedata.normalize("NFD", "Zoë-3")
    assert Redactor(hide_patterns=[r"Zoë-\d"]).text(text) == "[REDACTED:custom#1]"


@pytest.mark.parametrize(
    "user", ["https://x-access-token", "https://oauth2", "git clone ilka", "mongodb://a"]
)
def test_the_host_after_a_password_stays(user):
    hidden = Redactor().text(f"{user}:Tulip94xq@code.example.com/shop.git@v1")
    assert "Tulip" not in hidden
    assert hidden.endswith("]@code.example.com/shop.git@v1")
