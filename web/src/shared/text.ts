import { translated } from "./language";

/** Messages that both pages use. */
export const common = translated(
  {
    skip: "Naar de inhoud",
    loading: "Laden…",
    retry: "Opnieuw proberen",
    pause: "Pauzeren",
    resume: "Hervatten",
    cancel: "Annuleren",
    copy: "Kopiëren",
    copied: "Gekopieerd",
    copyByHand: "Geselecteerd; kopieer met Ctrl+C",
    fileName: "Bestandsnaam",
    size: "Grootte",
    partOf: (part: string, whole: string) => `${part} van ${whole}`,
    timeLeft: (time: string) => `nog ${time}`,
    phases: {
      queued: "In de wachtrij",
      reading: "Bestand controleren",
      sending: "Bezig met uploaden",
      reconnecting: "Geen verbinding. De upload gaat vanzelf verder.",
      finishing: "Bezig met opslaan",
      paused: "Gepauzeerd",
      cancelling: "Bezig met annuleren",
      done: "Opgeslagen",
      cancelled: "Geannuleerd",
      failed: "Niet gelukt",
    },
    refusals: {
      empty: "Dit bestand is leeg. Kies een ander bestand.",
      unreadable:
        "Dit bestand is niet te lezen. Misschien is het gewijzigd of verplaatst, of is het een map. Kies het bestand opnieuw.",
      tooLarge: (size: string, limit: string) =>
        `Dit bestand is te groot: het is ${size} en het maximum is ${limit}. Kies een kleiner bestand.`,
      tooLargeForServer: "Dit bestand is te groot voor de server. Kies een kleiner bestand.",
      wrongSize: (size: string, expected: string) =>
        `Dit is niet het gevraagde bestand: het is ${size} en we verwachten ${expected}. Kies het juiste bestand.`,
      quota: "Er staan nu te veel uploads open. Probeer het later opnieuw.",
      gone: "Deze upload is verlopen of door een andere vervangen. Kies het bestand opnieuw.",
      damaged: "Het bestand is onderweg beschadigd en is niet opgeslagen. Probeer het opnieuw.",
      outage: "De server is niet bereikbaar. Controleer uw verbinding en probeer het opnieuw.",
      unknown: "Er is iets misgegaan. Probeer het opnieuw.",
    },
  },
  {
    skip: "Skip to content",
    loading: "Loading…",
    retry: "Try again",
    pause: "Pause",
    resume: "Resume",
    cancel: "Cancel",
    copy: "Copy",
    copied: "Copied",
    copyByHand: "Selected; copy with Ctrl+C",
    fileName: "File name",
    size: "Size",
    partOf: (part, whole) => `${part} of ${whole}`,
    timeLeft: (time) => `${time} left`,
    phases: {
      queued: "Waiting its turn",
      reading: "Checking the file",
      sending: "Uploading",
      reconnecting: "No connection. The upload will carry on by itself.",
      finishing: "Storing",
      paused: "Paused",
      cancelling: "Cancelling",
      done: "Stored",
      cancelled: "Cancelled",
      failed: "Failed",
    },
    refusals: {
      empty: "This file is empty. Choose another file.",
      unreadable:
        "This file cannot be read. It may have been changed or moved, or it may be a folder. Choose the file again.",
      tooLarge: (size, limit) =>
        `This file is too large: it is ${size} and the limit is ${limit}. Choose a smaller file.`,
      tooLargeForServer: "This file is too large for the server. Choose a smaller file.",
      wrongSize: (size, expected) =>
        `This is not the file that was asked for: it is ${size} and we expect ${expected}. Choose the right file.`,
      quota: "Too many uploads are open at the moment. Try again later.",
      gone: "This upload has expired or was replaced by another. Choose the file again.",
      damaged: "The file was damaged on its way and has not been stored. Try again.",
      outage: "The server cannot be reached. Check your connection and try again.",
      unknown: "Something went wrong. Try again.",
    },
  },
);
