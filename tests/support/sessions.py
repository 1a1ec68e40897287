"""A session of three turns, of which the first went wrong."""

from .diagnosed import edit
from .runs import prompt, reply

ASKED = "Add a surcharge to the zebra invoices."
COMPLAINT = "That does not work, the giraffe page still fails with the same error."
CLAIM = "Done. The surcharge is implemented and it works."
SESSION = (
    prompt(ASKED),
    edit("/srv/shop/src/tax.py", text="I will change the rate first."),
    reply(CLAIM),
    prompt(COMPLAINT),
    edit("/srv/shop/web/page.py", text="You're right, I missed the page."),
    reply("Fixed the page."),
    prompt("Thanks. What is the rate now?"),
    reply("It is two."),
)
