// Keeps the latest message in view, unless the reader has scrolled up.

const transcript = document.querySelector(".transcript");
let following = true;
const follow = () => following && (transcript.scrollTop = transcript.scrollHeight);
transcript.addEventListener("scroll", () => {
  following = transcript.scrollHeight - transcript.scrollTop - transcript.clientHeight < 40;
});
transcript.addEventListener("refreshed", follow);
follow();
