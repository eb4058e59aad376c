"""An unsent draft with the summary as its body and the report attached."""

import hashlib
from datetime import datetime
from email import policy, utils
from email.message import EmailMessage

from reportgen.render.html import page
from reportgen.render.templating import Writer


def draft(writer: Writer) -> bytes:
    html = page(writer, "report.html").encode()
    message = EmailMessage(policy.SMTP)
    # "=?" would be read as the start of an encoded word.
    message["Subject"] = " ".join(writer.macros("summary.j2").title().split()).replace("=?", "= ?")
    message["Date"] = utils.format_datetime(datetime.fromisoformat(writer.view.report.provenance.created))
    message["X-Unsent"] = "1"
    message.set_content(writer.render("email.j2", "text"), cte="quoted-printable")
    message["Content-Language"] = writer.document.language.replace("_", "-")
    message.add_attachment(html, "text", "html", filename="report.html", params={"charset": "utf-8"})
    message.set_boundary(f"=_{hashlib.sha256(html).hexdigest()[:32]}")
    return message.as_bytes()
