// A navigation cannot carry the session's key, so it gets only this script, which asks again with the key.
// It blocks the parser, so that anchors, the scroll position and scripts work as on any other page.
{
  const request = new XMLHttpRequest();
  request.open("GET", location.href, false);
  request.setRequestHeader("Accept", "text/html");
  request.setRequestHeader("X-Crows-Key", localStorage.getItem("crows-key") ?? "none");
  try {
    request.send();
    if (!request.getResponseHeader("Content-Type").startsWith("text/html")) throw new Error("It is no view.");
    document.write(request.responseText);
  } catch {
    document.write('<p>This cannot be shown. Reload it, or <a href="/">open the inbox</a>.</p>');
  }
}
