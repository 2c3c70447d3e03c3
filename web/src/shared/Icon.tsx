const paths = {
  logo: "M5 12l7-6 7 6M5 19l7-6 7 6",
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v4a1 1 0 001 1h14a1 1 0 001-1v-4",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M4 15v4a1 1 0 001 1h14a1 1 0 001-1v-4",
  file: "M14 3H6a1 1 0 00-1 1v16a1 1 0 001 1h12a1 1 0 001-1V8zM14 3v5h5M9 13h6M9 17h4",
  success: "M12 21a9 9 0 100-18 9 9 0 000 18zM8 12.5l3 3 5-6",
  error: "M12 21a9 9 0 100-18 9 9 0 000 18zM12 7.5V13M12 16.5v.01",
  info: "M12 21a9 9 0 100-18 9 9 0 000 18zM12 11v5.5M12 7.5v.01",
  lock: "M6 11h12v9H6zM8.5 11V7.5a3.5 3.5 0 017 0V11",
  link: "M10 14l4-4M11 7l1.5-1.5a4.2 4.2 0 016 6L17 13M13 17l-1.5 1.5a4.2 4.2 0 01-6-6L7 11",
  edit: "M4 20l1-4L16.5 4.5l3 3L8 19zM14 7l3 3",
  back: "M14 6l-6 6 6 6",
  search: "M11 18a7 7 0 100-14 7 7 0 000 14zM16 16l4.5 4.5",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
